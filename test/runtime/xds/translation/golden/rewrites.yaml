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
              path: /strip
            route:
              cluster: default/a/80
              prefix_rewrite: /
              timeout: 0s
            name: HTTPRoute/default/web/0
          - match:
              prefix: /strip/
            route:
              cluster: default/a/80
              prefix_rewrite: /
              timeout: 0s
            name: HTTPRoute/default/web/0
          - match:
              path_separated_prefix: /swap
            route:
              cluster: default/a/80
              prefix_rewrite: /new
              host_rewrite_literal: example.org
              timeout: 0s
            name: HTTPRoute/default/web/1
          - match:
              path_separated_prefix: /full
            route:
              cluster: default/a/80
              timeout: 0s
              regex_rewrite:
                pattern:
                  regex: ^.*$
                substitution: /new
            name: HTTPRoute/default/web/2
  cds:
    - default/a/80
  eds: []
HTTPRoute/default/web:
  - []
