Gateway/default/edge:
  status: []
  listeners:
    http:
      - 8 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        "*":
          - match:
              path_separated_prefix: /not-granted
            direct_response:
              status: 500
            name: HTTPRoute/default/not-granted/0
          - match:
              path_separated_prefix: /weightless
            direct_response:
              status: 500
            name: HTTPRoute/default/weightless/0
          - match:
              path_separated_prefix: /external
            direct_response:
              status: 500
            name: HTTPRoute/default/external/0
          - match:
              path_separated_prefix: /granted
            route:
              cluster: other/shared/80
              timeout: 0s
            name: HTTPRoute/default/granted/0
          - match:
              path_separated_prefix: /half
            route:
              weighted_clusters:
                clusters:
                  - name: default/a/80
                    weight: 1
                  - name: invalid-backend
                    weight: 2
              timeout: 0s
              cluster_not_found_response_code: INTERNAL_SERVER_ERROR
            name: HTTPRoute/default/half/0
          - match:
              path_separated_prefix: /kind
            direct_response:
              status: 500
            name: HTTPRoute/default/kind/0
          - match:
              path_separated_prefix: /tls
            direct_response:
              status: 500
            name: HTTPRoute/default/tls/0
          - match:
              path_separated_prefix: /udp
            direct_response:
              status: 500
            name: HTTPRoute/default/udp/0
  cds:
    - default/a/80
    - other/shared/80
  eds: []
HTTPRoute/default/half:
  - - "ResolvedRefs=False BackendNotFound: Service default/missing does not exist."
HTTPRoute/default/kind:
  - - "ResolvedRefs=False InvalidKind: Bucket default/a of group 'example.com' cannot be a backend. Refer to a Service of the core group."
HTTPRoute/default/external:
  - - "ResolvedRefs=False InvalidKind: Service default/external is of type ExternalName, which is not supported. Use a Service with EndpointSlices."
HTTPRoute/default/tls:
  - - "ResolvedRefs=False UnsupportedProtocol: Service default/odd has appProtocol https on port 443. Give it a BackendTLSPolicy."
HTTPRoute/default/udp:
  - - "ResolvedRefs=False BackendNotFound: Service default/odd has no TCP port 53. It has: 443/TCP, 53/UDP."
HTTPRoute/default/granted:
  - []
HTTPRoute/default/not-granted:
  - - "ResolvedRefs=False RefNotPermitted: Service other/private is in another namespace. Create a ReferenceGrant in other that lets each HTTPRoute of default refer to it."
HTTPRoute/default/weightless:
  - []
