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
              path_separated_prefix: /a
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/web/0
          - match:
              path_separated_prefix: /b
            route:
              cluster: default/b/80
              timeout: 0s
            name: HTTPRoute/default/web/1
  cds:
    - default/a/80
    - default/b/80
  eds:
    - cluster_name: default/a/80
      endpoints:
        - locality: {}
          lb_endpoints:
            - endpoint:
                address:
                  socket_address:
                    address: 10.0.0.1
                    port_value: 8080
            - endpoint:
                address:
                  socket_address:
                    address: 10.0.0.2
                    port_value: 8080
    - cluster_name: default/b/80
      endpoints:
        - locality: {}
          lb_endpoints:
            - endpoint:
                address:
                  socket_address:
                    address: 10.0.1.1
                    port_value: 3000
HTTPRoute/default/web:
  - []
