Gateway/default/edge:
  status: []
  listeners:
    same:
      - 0 attached of HTTPRoute, GRPCRoute
    chosen:
      - 1 attached of HTTPRoute, GRPCRoute
    grpc:
      - 0 attached of GRPCRoute
      - "ResolvedRefs=False InvalidRouteKinds: The kind TCPRoute.gateway.networking.k8s.io is not supported here. Use HTTPRoute or GRPCRoute."
  ports:
    - 80 at 10080
    - 81 at 10081
    - 82 at 10082
  lds:
    - http-80
    - http-81
    - http-82
  sds: []
  rds:
    - http-80:
        example.com: []
    - http-81:
        "*":
          - match:
              prefix: /
            direct_response:
              status: 500
            name: HTTPRoute/web/selected/0
    - http-82:
        "*": []
  cds: []
  eds: []
HTTPRoute/web/selected:
  - []
  - []
HTTPRoute/data/not-selected:
  - - "Accepted=False NotAllowedByListeners: No listener allows HTTPRoutes from namespace data in its allowedRoutes."
HTTPRoute/default/no-listener:
  - - "Accepted=False NoMatchingParent: The Gateway has no listener named same on port 81. It has: same (80), chosen (81), grpc (82)."
HTTPRoute/default/no-hostname:
  - - "Accepted=False NoMatchingListenerHostname: None of the route's hostnames matches a listener's: example.com."
