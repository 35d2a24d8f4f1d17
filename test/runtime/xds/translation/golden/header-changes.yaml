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
              weighted_clusters:
                clusters:
                  - name: default/a/80
                    weight: 1
                    request_headers_to_add:
                      - header:
                          key: x-a
                          value: own
                        append_action: OVERWRITE_IF_EXISTS_OR_ADD
                    request_headers_to_remove:
                      - x_a
                  - name: default/b/80
                    weight: 1
                    request_headers_to_add:
                      - header:
                          key: x-a
                          value: rule
                        append_action: OVERWRITE_IF_EXISTS_OR_ADD
                    request_headers_to_remove:
                      - x_a
              timeout: 0s
            name: HTTPRoute/default/web/1
          - match:
              path_separated_prefix: /rule
            route:
              cluster: default/a/80
              timeout: 0s
            request_headers_to_add:
              - header:
                  key: x-a
                  value: 5%%
                append_action: OVERWRITE_IF_EXISTS_OR_ADD
              - header:
                  key: x-b
                  value: b
            response_headers_to_remove:
              - server
            request_headers_to_remove:
              - x-c
              - x_c
              - x_a
            name: HTTPRoute/default/web/0
  cds:
    - default/a/80
    - default/b/80
  eds: []
HTTPRoute/default/web:
  - []
