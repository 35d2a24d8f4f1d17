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
              headers:
                - name: :method
                  string_match:
                    exact: PUT
            route:
              cluster: default/a/80
              timeout: 0s
            typed_per_filter_config:
              envoy.filters.http.cors:
                allow_origin_string_match:
                  - exact: https://example.org
                  - safe_regex:
                      regex: http://[a-z0-9_.-]+\.example\.com:8080
                allow_methods: PUT, GET
                expose_headers: x-a
                max_age: "5"
                allow_credentials: true
                forward_not_matching_preflights: false
                "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
            name: HTTPRoute/default/web/0
          - match:
              prefix: /
              headers:
                - name: :method
                  string_match:
                    exact: OPTIONS
                - name: access-control-request-method
                  string_match:
                    exact: PUT
                - name: origin
                  string_match:
                    safe_regex:
                      regex: .+
            route:
              cluster: default/a/80
              timeout: 0s
            typed_per_filter_config:
              envoy.filters.http.cors:
                allow_origin_string_match:
                  - exact: https://example.org
                  - safe_regex:
                      regex: http://[a-z0-9_.-]+\.example\.com:8080
                allow_methods: PUT, GET
                expose_headers: x-a
                max_age: "5"
                allow_credentials: true
                forward_not_matching_preflights: false
                "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.CorsPolicy
            name: HTTPRoute/default/web/0
  cds:
    - default/a/80
  eds: []
HTTPRoute/default/web:
  - []
