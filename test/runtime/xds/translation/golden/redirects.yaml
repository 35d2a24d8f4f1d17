Gateway/default/edge:
  status: []
  listeners:
    usual:
      - 1 attached of HTTPRoute, GRPCRoute
    unusual:
      - 1 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
    - 8080 at 8080
  lds:
    - http-80
    - http-8080
  sds: []
  rds:
    - http-80:
        "*":
          - match:
              path_separated_prefix: /scheme
            redirect:
              scheme_redirect: https
            name: HTTPRoute/default/web/0
          - match:
              path_separated_prefix: /host
            redirect:
              host_redirect: example.org
              response_code: SEE_OTHER
            name: HTTPRoute/default/web/1
          - match:
              path_separated_prefix: /port
            redirect:
              path_redirect: /new
              response_code: TEMPORARY_REDIRECT
              port_redirect: 8443
            name: HTTPRoute/default/web/2
    - http-8080:
        "*":
          - match:
              path_separated_prefix: /scheme
            redirect:
              scheme_redirect: https
              port_redirect: 443
            name: HTTPRoute/default/web/0
          - match:
              path_separated_prefix: /host
            redirect:
              host_redirect: example.org
              response_code: SEE_OTHER
              port_redirect: 8080
            name: HTTPRoute/default/web/1
          - match:
              path_separated_prefix: /port
            redirect:
              path_redirect: /new
              response_code: TEMPORARY_REDIRECT
              port_redirect: 8443
            name: HTTPRoute/default/web/2
  cds: []
  eds: []
HTTPRoute/default/web:
  - []
