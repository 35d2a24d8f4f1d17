Gateway/default/edge:
  status: []
  listeners:
    any:
      - 1 attached of HTTPRoute, GRPCRoute
      - "OverlappingTLSConfig=True OverlappingHostnames: Listener wild matches some of the same hosts. A request on a connection that was made for the other gets 421."
    wild:
      - 1 attached of HTTPRoute, GRPCRoute
      - "OverlappingTLSConfig=True OverlappingHostnames: Listener any matches some of the same hosts. A request on a connection that was made for the other gets 421."
    alone:
      - 1 attached of HTTPRoute, GRPCRoute
  ports:
    - 443 at 10443
    - 8443 at 8443
  lds:
    - https-443
    - https-8443
  sds:
    - default/good
  rds:
    - https-443/any:
        "*":
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/web/0
        "*.example.com":
          - match:
              prefix: /
            direct_response:
              status: 421
    - https-443/wild:
        "*.example.com":
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/web/0
        "*":
          - match:
              prefix: /
            direct_response:
              status: 421
    - https-8443/alone:
        example.org:
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/web/0
  cds:
    - default/a/80
  eds: []
HTTPRoute/default/web:
  - []
