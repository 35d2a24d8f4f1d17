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
        www.rpc.example.com:
          - match:
              prefix: /
            route:
              cluster: default/b/80
              timeout: 0s
            name: HTTPRoute/default/newer/0
          - match:
              path_separated_prefix: /shop.Cart
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/2
          - match:
              path: /shop.Cart/Add
              headers:
                - name: version
                  string_match:
                    exact: two
            direct_response:
              status: 503
            name: GRPCRoute/default/rpc/3
          - match:
              safe_regex:
                regex: /(?:a|b)/[^/]+
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/4
          - match:
              safe_regex:
                regex: /[^/]+/Get
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/1
          - match:
              prefix: /
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/0
        example.com:
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/apart/0
        "*.rpc.example.com":
          - match:
              path_separated_prefix: /shop.Cart
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/2
          - match:
              path: /shop.Cart/Add
              headers:
                - name: version
                  string_match:
                    exact: two
            direct_response:
              status: 503
            name: GRPCRoute/default/rpc/3
          - match:
              safe_regex:
                regex: /(?:a|b)/[^/]+
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/4
          - match:
              safe_regex:
                regex: /[^/]+/Get
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/1
          - match:
              prefix: /
            route:
              cluster: default/a/80/h2
              timeout: 0s
            name: GRPCRoute/default/rpc/0
        "*": []
  cds:
    - default/a/80
    - default/a/80/h2
    - default/b/80
  eds: []
GRPCRoute/default/rpc:
  - - "ResolvedRefs=False BackendNotFound: Service default/missing does not exist."
HTTPRoute/default/newer:
  - []
HTTPRoute/default/apart:
  - []
