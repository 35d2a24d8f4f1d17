Gateway/default/edge:
  status: []
  listeners:
    http:
      - 1 attached of HTTPRoute, GRPCRoute
    https:
      - 1 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
    - 443 at 10443
  lds:
    - name: http-80
      address:
        socket_address:
          address: 0.0.0.0
          port_value: 10080
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                stat_prefix: http-80
                rds:
                  config_source:
                    ads: {}
                    initial_fetch_timeout: 0s
                    resource_api_version: V3
                  route_config_name: http-80
                http_filters:
                  - name: dot-segments
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:(?:%2f|%5c)(?:\.|%2e){1,2}(?:/|(?:%2f|%5c)|;|$)|/(?:\.|%2e){1,2}(?:(?:%2f|%5c)|;))\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                  - name: escaped-slashes
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:(?:%2f|%5c))\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: ambiguous-segments
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:;|//)\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: addresses.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: addresses.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: envoy.filters.http.cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                    disabled: true
                  - name: rate-limit
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                    disabled: true
                  - name: forgeable-headers
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: jwt.listener
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                    disabled: true
                  - name: claims.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: trusted-headers.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: authorizer.listener.0
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: authorizer.listener.1
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: jwt.rule
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                    disabled: true
                  - name: claims.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: trusted-headers.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: authorizer.rule.0
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: authorizer.rule.1
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: body-limit.listener
                    typed_config:
                      max_request_bytes: 1
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                    disabled: true
                  - name: body-limit.rule
                    typed_config:
                      max_request_bytes: 1
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                    disabled: true
                  - name: gzip
                    typed_config:
                      compressor_library:
                        name: gzip
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.compression.gzip.compressor.v3.Gzip
                      "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                    disabled: true
                  - name: brotli
                    typed_config:
                      compressor_library:
                        name: brotli
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.compression.brotli.compressor.v3.Brotli
                      "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                    disabled: true
                  - name: session-affinity
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                    disabled: true
                  - name: envoy.filters.http.router
                    typed_config:
                      suppress_envoy_headers: true
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                http_protocol_options:
                  ignore_http_11_upgrade:
                    - prefix: TLS/
                      ignore_case: true
                http2_protocol_options:
                  max_concurrent_streams: 100
                  initial_stream_window_size: 65536
                  initial_connection_window_size: 1048576
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          client_address: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          flags: "%RESPONSE_FLAGS%"
                          bytes_received: "%BYTES_RECEIVED%"
                          bytes_sent: "%BYTES_SENT%"
                          duration_ms: "%DURATION%"
                          backend: "%UPSTREAM_CLUSTER%"
                          endpoint: "%UPSTREAM_HOST%"
                          method: "%REQ(:METHOD)%"
                          host: "%REQ(:AUTHORITY)%"
                          path: "%PATH(NQ:PATH)%"
                          protocol: "%PROTOCOL%"
                          status: "%RESPONSE_CODE%"
                          details: "%RESPONSE_CODE_DETAILS%"
                          route: "%ROUTE_NAME%"
                          request_id: "%REQ(X-REQUEST-ID)%"
                          user_agent: "%REQ(USER-AGENT)%"
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                use_remote_address: true
                upgrade_configs:
                  - upgrade_type: websocket
                    filters:
                      - name: dot-segments
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:(?:%2f|%5c)(?:\.|%2e){1,2}(?:/|(?:%2f|%5c)|;|$)|/(?:\.|%2e){1,2}(?:(?:%2f|%5c)|;))\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                      - name: escaped-slashes
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:(?:%2f|%5c))\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: ambiguous-segments
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:;|//)\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: addresses.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: addresses.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: envoy.filters.http.cors
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                        disabled: true
                      - name: rate-limit
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                        disabled: true
                      - name: forgeable-headers
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: jwt.listener
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                        disabled: true
                      - name: claims.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: trusted-headers.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: authorizer.listener.0
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: authorizer.listener.1
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: jwt.rule
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                        disabled: true
                      - name: claims.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: trusted-headers.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: authorizer.rule.0
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: authorizer.rule.1
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: gzip
                        typed_config:
                          compressor_library:
                            name: gzip
                            typed_config:
                              "@type": type.googleapis.com/envoy.extensions.compression.gzip.compressor.v3.Gzip
                          "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                        disabled: true
                      - name: brotli
                        typed_config:
                          compressor_library:
                            name: brotli
                            typed_config:
                              "@type": type.googleapis.com/envoy.extensions.compression.brotli.compressor.v3.Brotli
                          "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                        disabled: true
                      - name: session-affinity
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                        disabled: true
                      - name: envoy.filters.http.router
                        typed_config:
                          suppress_envoy_headers: true
                          "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                normalize_path: true
                merge_slashes: true
                server_header_transformation: PASS_THROUGH
                common_http_protocol_options:
                  idle_timeout: 300s
                request_headers_timeout: 60s
                path_with_escaped_slashes_action: KEEP_UNCHANGED
                strip_trailing_host_dot: true
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
      per_connection_buffer_limit_bytes: 32768
    - name: https-443
      address:
        socket_address:
          address: 0.0.0.0
          port_value: 10443
      filter_chains:
        - filter_chain_match:
            server_names:
              - example.com
          filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                stat_prefix: https-443
                rds:
                  config_source:
                    ads: {}
                    initial_fetch_timeout: 0s
                    resource_api_version: V3
                  route_config_name: https-443/https
                http_filters:
                  - name: dot-segments
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:(?:%2f|%5c)(?:\.|%2e){1,2}(?:/|(?:%2f|%5c)|;|$)|/(?:\.|%2e){1,2}(?:(?:%2f|%5c)|;))\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                  - name: escaped-slashes
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:(?:%2f|%5c))\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: ambiguous-segments
                    typed_config:
                      rules:
                        policies:
                          guard:
                            permissions:
                              - any: true
                            principals:
                              - not_id:
                                  url_path:
                                    path:
                                      safe_regex:
                                        regex: (?i)\C*(?:;|//)\C*
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: addresses.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: addresses.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: envoy.filters.http.cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                    disabled: true
                  - name: rate-limit
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                    disabled: true
                  - name: forgeable-headers
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: jwt.listener
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                    disabled: true
                  - name: claims.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: trusted-headers.listener
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: authorizer.listener.0
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: authorizer.listener.1
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: jwt.rule
                    config_discovery:
                      config_source:
                        ads: {}
                        initial_fetch_timeout: 0s
                        resource_api_version: V3
                      type_urls:
                        - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                    disabled: true
                  - name: claims.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                    disabled: true
                  - name: trusted-headers.rule
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                    disabled: true
                  - name: authorizer.rule.0
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: authorizer.rule.1
                    typed_config:
                      http_service:
                        server_uri:
                          uri: authorizer
                          cluster: invalid-backend
                          timeout: 1s
                      status_on_error:
                        code: ServiceUnavailable
                      transport_api_version: V3
                      allowed_headers:
                        patterns:
                          - safe_regex:
                              regex: .+
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                    disabled: true
                  - name: body-limit.listener
                    typed_config:
                      max_request_bytes: 1
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                    disabled: true
                  - name: body-limit.rule
                    typed_config:
                      max_request_bytes: 1
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                    disabled: true
                  - name: gzip
                    typed_config:
                      compressor_library:
                        name: gzip
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.compression.gzip.compressor.v3.Gzip
                      "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                    disabled: true
                  - name: brotli
                    typed_config:
                      compressor_library:
                        name: brotli
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.compression.brotli.compressor.v3.Brotli
                      "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                    disabled: true
                  - name: session-affinity
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                    disabled: true
                  - name: envoy.filters.http.router
                    typed_config:
                      suppress_envoy_headers: true
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                http_protocol_options:
                  ignore_http_11_upgrade:
                    - prefix: TLS/
                      ignore_case: true
                http2_protocol_options:
                  max_concurrent_streams: 100
                  initial_stream_window_size: 65536
                  initial_connection_window_size: 1048576
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          client_address: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          flags: "%RESPONSE_FLAGS%"
                          bytes_received: "%BYTES_RECEIVED%"
                          bytes_sent: "%BYTES_SENT%"
                          duration_ms: "%DURATION%"
                          backend: "%UPSTREAM_CLUSTER%"
                          endpoint: "%UPSTREAM_HOST%"
                          method: "%REQ(:METHOD)%"
                          host: "%REQ(:AUTHORITY)%"
                          path: "%PATH(NQ:PATH)%"
                          protocol: "%PROTOCOL%"
                          status: "%RESPONSE_CODE%"
                          details: "%RESPONSE_CODE_DETAILS%"
                          route: "%ROUTE_NAME%"
                          request_id: "%REQ(X-REQUEST-ID)%"
                          user_agent: "%REQ(USER-AGENT)%"
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                use_remote_address: true
                upgrade_configs:
                  - upgrade_type: websocket
                    filters:
                      - name: dot-segments
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:(?:%2f|%5c)(?:\.|%2e){1,2}(?:/|(?:%2f|%5c)|;|$)|/(?:\.|%2e){1,2}(?:(?:%2f|%5c)|;))\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                      - name: escaped-slashes
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:(?:%2f|%5c))\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: ambiguous-segments
                        typed_config:
                          rules:
                            policies:
                              guard:
                                permissions:
                                  - any: true
                                principals:
                                  - not_id:
                                      url_path:
                                        path:
                                          safe_regex:
                                            regex: (?i)\C*(?:;|//)\C*
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: addresses.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: addresses.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: envoy.filters.http.cors
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                        disabled: true
                      - name: rate-limit
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit
                        disabled: true
                      - name: forgeable-headers
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: jwt.listener
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                        disabled: true
                      - name: claims.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: trusted-headers.listener
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: authorizer.listener.0
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: authorizer.listener.1
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: jwt.rule
                        config_discovery:
                          config_source:
                            ads: {}
                            initial_fetch_timeout: 0s
                            resource_api_version: V3
                          type_urls:
                            - type.googleapis.com/envoy.extensions.filters.http.jwt_authn.v3.JwtAuthentication
                        disabled: true
                      - name: claims.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC
                        disabled: true
                      - name: trusted-headers.rule
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation
                        disabled: true
                      - name: authorizer.rule.0
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: authorizer.rule.1
                        typed_config:
                          http_service:
                            server_uri:
                              uri: authorizer
                              cluster: invalid-backend
                              timeout: 1s
                          status_on_error:
                            code: ServiceUnavailable
                          transport_api_version: V3
                          allowed_headers:
                            patterns:
                              - safe_regex:
                                  regex: .+
                          "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                        disabled: true
                      - name: gzip
                        typed_config:
                          compressor_library:
                            name: gzip
                            typed_config:
                              "@type": type.googleapis.com/envoy.extensions.compression.gzip.compressor.v3.Gzip
                          "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                        disabled: true
                      - name: brotli
                        typed_config:
                          compressor_library:
                            name: brotli
                            typed_config:
                              "@type": type.googleapis.com/envoy.extensions.compression.brotli.compressor.v3.Brotli
                          "@type": type.googleapis.com/envoy.extensions.filters.http.compressor.v3.Compressor
                        disabled: true
                      - name: session-affinity
                        typed_config:
                          "@type": type.googleapis.com/envoy.extensions.filters.http.stateful_session.v3.StatefulSession
                        disabled: true
                      - name: envoy.filters.http.router
                        typed_config:
                          suppress_envoy_headers: true
                          "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                normalize_path: true
                merge_slashes: true
                server_header_transformation: PASS_THROUGH
                common_http_protocol_options:
                  idle_timeout: 300s
                request_headers_timeout: 60s
                path_with_escaped_slashes_action: KEEP_UNCHANGED
                strip_trailing_host_dot: true
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              common_tls_context:
                alpn_protocols:
                  - h2
                  - http/1.1
                tls_certificate_sds_secret_configs:
                  - name: default/good
                    sds_config:
                      ads: {}
                      initial_fetch_timeout: 0s
                      resource_api_version: V3
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
          name: https
          transport_socket_connect_timeout: 60s
      per_connection_buffer_limit_bytes: 32768
      listener_filters:
        - name: envoy.filters.listener.tls_inspector
          typed_config:
            "@type": type.googleapis.com/envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector
  sds:
    - default/good
  rds:
    - name: http-80
      virtual_hosts:
        - name: "*"
          domains:
            - "*"
          routes:
            - match:
                prefix: /
              route:
                weighted_clusters:
                  clusters:
                    - name: default/a/80
                      weight: 1
                    - name: default/b/80/h2
                      weight: 3
                timeout: 0s
              name: HTTPRoute/default/web/0
          retry_policy:
            retry_on: connect-failure,refused-stream,reset-before-request
            num_retries: 2
            retry_host_predicate:
              - name: envoy.retry_host_predicates.previous_hosts
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
            host_selection_retry_max_attempts: "5"
      ignore_port_in_host_matching: true
    - name: https-443/https
      virtual_hosts:
        - name: example_com
          domains:
            - example.com
          routes:
            - match:
                prefix: /
              route:
                weighted_clusters:
                  clusters:
                    - name: default/a/80
                      weight: 1
                    - name: default/b/80/h2
                      weight: 3
                timeout: 0s
              name: HTTPRoute/default/web/0
          retry_policy:
            retry_on: connect-failure,refused-stream,reset-before-request
            num_retries: 2
            retry_host_predicate:
              - name: envoy.retry_host_predicates.previous_hosts
                typed_config:
                  "@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
            host_selection_retry_max_attempts: "5"
      ignore_port_in_host_matching: true
  cds:
    - name: default/a/80
      type: EDS
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      connect_timeout: 3s
      per_connection_buffer_limit_bytes: 32768
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
      outlier_detection:
        consecutive_5xx: 5
        base_ejection_time: 30s
        max_ejection_percent: 50
        enforcing_success_rate: 0
    - name: default/b/80/h2
      type: EDS
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      connect_timeout: 3s
      per_connection_buffer_limit_bytes: 32768
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
      outlier_detection:
        consecutive_5xx: 5
        base_ejection_time: 30s
        max_ejection_percent: 50
        enforcing_success_rate: 0
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          explicit_http_config:
            http2_protocol_options:
              initial_stream_window_size: 65536
              initial_connection_window_size: 1048576
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
  eds: []
HTTPRoute/default/web:
  - []
