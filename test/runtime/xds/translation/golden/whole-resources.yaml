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
                  - name: envoy.filters.http.cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                  - name: envoy.filters.http.router
                    typed_config:
                      suppress_envoy_headers: true
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                http2_protocol_options:
                  max_concurrent_streams: 100
                use_remote_address: true
                upgrade_configs:
                  - upgrade_type: websocket
                normalize_path: true
                merge_slashes: true
                server_header_transformation: PASS_THROUGH
                common_http_protocol_options:
                  idle_timeout: 300s
                request_headers_timeout: 60s
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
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
                  - name: envoy.filters.http.cors
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors
                  - name: envoy.filters.http.router
                    typed_config:
                      suppress_envoy_headers: true
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                http2_protocol_options:
                  max_concurrent_streams: 100
                use_remote_address: true
                upgrade_configs:
                  - upgrade_type: websocket
                normalize_path: true
                merge_slashes: true
                server_header_transformation: PASS_THROUGH
                common_http_protocol_options:
                  idle_timeout: 300s
                request_headers_timeout: 60s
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
        - name: example.com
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
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
    - name: default/b/80/h2
      type: EDS
      eds_cluster_config:
        eds_config:
          ads: {}
          initial_fetch_timeout: 0s
          resource_api_version: V3
      connect_timeout: 3s
      circuit_breakers:
        thresholds:
          - max_connections: 100000
            max_pending_requests: 100000
            max_requests: 100000
            max_retries: 100000
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          explicit_http_config:
            http2_protocol_options: {}
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
  eds: []
HTTPRoute/default/web:
  - []
