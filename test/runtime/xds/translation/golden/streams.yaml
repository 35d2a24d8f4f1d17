Gateway/default/edge:
  status: []
  listeners:
    tcp:
      - 1 attached of TCPRoute
    udp:
      - 1 attached of UDPRoute
    web:
      - 0 attached of HTTPRoute, GRPCRoute
      - "OverlappingTLSConfig=True OverlappingHostnames: Listener through matches some of the same hosts. A request on a connection that was made for the other gets 421."
    through:
      - 1 attached of TLSRoute
  ports:
    - 53 at 10053
    - 53 at 10053
    - 443 at 10443
  lds:
    - tcp-53
    - udp-53
    - https-443
  sds:
    - default/good
  rds:
    - https-443/web:
        "*": []
        "*.db.example.com":
          - match:
              prefix: /
            direct_response:
              status: 421
  cds:
    - default/a/80
    - default/b/80
    - default/dns/53/udp
  eds: []
TCPRoute/default/tcp:
  - []
UDPRoute/default/udp:
  - - "ResolvedRefs=False BackendNotFound: Service default/a has no UDP port 80. It has: 80/TCP."
TLSRoute/default/tls:
  - []
