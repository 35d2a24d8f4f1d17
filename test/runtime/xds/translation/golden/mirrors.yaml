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
              cluster: default/a/80
              timeout: 0s
              request_mirror_policies:
                - cluster: default/b/80
                  runtime_fraction:
                    default_value:
                      numerator: 70000
                      denominator: MILLION
                  disable_shadow_host_suffix_append: true
                - cluster: default/b/80
                  runtime_fraction:
                    default_value:
                      numerator: 333334
                      denominator: MILLION
                  disable_shadow_host_suffix_append: true
            name: HTTPRoute/default/web/0
  cds:
    - default/a/80
    - default/b/80
  eds: []
HTTPRoute/default/web:
  - - "ResolvedRefs=False BackendNotFound: Service default/missing does not exist."
