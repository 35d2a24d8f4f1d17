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
              prefix: /
            route:
              weighted_clusters:
                clusters:
                  - name: invalid-backend
                    weight: 1
                  - name: default/b/80
                    weight: 1
                  - name: invalid-backend
                    weight: 1
              timeout: 0s
              cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            name: HTTPRoute/default/web/0
  cds:
    - default/b/80
  eds: []
HTTPRoute/default/web:
  - - "ResolvedRefs=False UnsupportedProtocol: Service default/a has the BackendTLSPolicy verified, which is not valid. Its status says why. Service default/b has the BackendTLSPolicy verified, which is not valid. Its status says why."
