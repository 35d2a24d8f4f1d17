Gateway/default/edge:
  status: []
  listeners:
    any:
      - 1 attached of HTTPRoute, GRPCRoute
    wild:
      - 2 attached of HTTPRoute, GRPCRoute
    unused:
      - 0 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        example.org:
          - match:
              path_separated_prefix: /any
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/on-any/0
        "*": []
        a.b.example.com:
          - match:
              path_separated_prefix: /narrow
            route:
              cluster: default/b/80
              timeout: 0s
            name: HTTPRoute/default/narrow/0
          - match:
              path_separated_prefix: /wild
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/on-wild/0
        "*.example.com":
          - match:
              path_separated_prefix: /wild
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/on-wild/0
        shop.example.com: []
  cds:
    - default/a/80
    - default/b/80
  eds: []
HTTPRoute/default/on-any:
  - []
HTTPRoute/default/on-wild:
  - []
HTTPRoute/default/narrow:
  - []
