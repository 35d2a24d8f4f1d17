Gateway/default/edge:
  status: []
  listeners:
    http:
      - 3 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        "*":
          - match:
              path: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/exact
          - match:
              safe_regex:
                regex: /[0-9]+
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/regex
          - match:
              headers:
                - name: :method
                  string_match:
                    exact: POST
              path_separated_prefix: /shop
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/method
          - match:
              headers:
                - name: :authority
                  string_match:
                    safe_regex:
                      regex: (?i)a.*
              path_separated_prefix: /shop
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/header
          - match:
              query_parameters:
                - name: v
                  string_match:
                    exact: "1"
              path_separated_prefix: /shop
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/query
          - match:
              path_separated_prefix: /shop
            route:
              cluster: default/b/80
              timeout: 0s
            name: HTTPRoute/default/older-a/0
          - match:
              path_separated_prefix: /shop
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/older-a/1
          - match:
              path_separated_prefix: /shop
            route:
              cluster: default/b/80
              timeout: 0s
            name: HTTPRoute/default/older-z/0
          - match:
              path_separated_prefix: /shop
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/prefix
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/newer/0
  cds:
    - default/a/80
    - default/b/80
  eds: []
HTTPRoute/default/newer:
  - []
HTTPRoute/default/older-z:
  - []
HTTPRoute/default/older-a:
  - []
