Gateway/default/edge:
  status: []
  listeners:
    http:
      - 1 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        "*":
          - match:
              path_separated_prefix: /backend
            route:
              cluster: default/a/80
              timeout: 3600s
              idle_timeout: 0s
            name: HTTPRoute/default/web/2
          - match:
              path_separated_prefix: /both
            route:
              cluster: default/a/80
              timeout: 1.500s
            name: HTTPRoute/default/web/0
          - match:
              path_separated_prefix: /off
            route:
              cluster: default/a/80
              timeout: 0s
              idle_timeout: 0s
            name: HTTPRoute/default/web/1
  cds:
    - default/a/80
  eds: []
HTTPRoute/default/web:
  - []
