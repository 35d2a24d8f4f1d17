// The part of Envoy's API that the control plane uses. `npx projen xds-types` generates its types.

/** For each proto file: the messages to keep, with their fields. The enums and map entries that those fields use are kept too. */
export const KEPT: Record<string, Record<string, string>> = {
  'envoy/service/discovery/v3/discovery': {
    DiscoveryRequest: 'version_info node resource_names type_url response_nonce error_detail',
    DiscoveryResponse: 'version_info resources type_url nonce',
    DeltaDiscoveryRequest: 'node type_url resource_names_subscribe resource_names_unsubscribe initial_resource_versions response_nonce error_detail',
    DeltaDiscoveryResponse: 'system_version_info resources type_url removed_resources nonce',
    Resource: 'name version resource',
  },
  'google/rpc/status': { Status: 'code message' },
  'envoy/config/core/v3/base': {
    Node: 'id cluster',
    Locality: '',
    HeaderValue: 'key value',
    HeaderValueOption: 'header append_action',
    DataSource: 'filename inline_bytes inline_string',
    TransportSocket: 'name typed_config',
    RuntimeFractionalPercent: 'default_value',
  },
  'envoy/config/core/v3/address': {
    Address: 'socket_address',
    SocketAddress: 'protocol address port_value ipv4_compat',
    CidrRange: 'address_prefix prefix_len',
  },
  'envoy/config/core/v3/extension': { TypedExtensionConfig: 'name typed_config' },
  'envoy/config/core/v3/grpc_service': { 'GrpcService': 'envoy_grpc timeout', 'GrpcService.EnvoyGrpc': 'cluster_name authority' },
  'envoy/config/core/v3/http_uri': { HttpUri: 'uri cluster timeout' },
  'envoy/config/core/v3/substitution_format_string': { SubstitutionFormatString: 'json_format text_format_source' },
  'envoy/config/accesslog/v3/accesslog': { AccessLog: 'name typed_config' },
  'envoy/config/common/mutation_rules/v3/mutation_rules': { HeaderMutation: 'remove append' },
  'envoy/config/rbac/v3/rbac': {
    'RBAC': 'action policies',
    'Policy': 'permissions principals',
    'Permission': 'any',
    'Principal': 'and_ids or_ids not_id any remote_ip url_path metadata',
    'Principal.Set': 'ids',
  },
  'envoy/config/trace/v3/http_tracer': { 'Tracing': '', 'Tracing.Http': 'name typed_config' },
  'envoy/config/trace/v3/opentelemetry': { OpenTelemetryConfig: 'grpc_service service_name' },
  'envoy/config/core/v3/config_source': {
    ConfigSource: 'ads initial_fetch_timeout resource_api_version',
    AggregatedConfigSource: '',
    ExtensionConfigSource: 'config_source type_urls',
  },
  'envoy/config/core/v3/protocol': {
    HttpProtocolOptions: 'idle_timeout headers_with_underscores_action',
    Http1ProtocolOptions: 'accept_http_10 default_host_for_http_10 ignore_http_11_upgrade',
    Http2ProtocolOptions: 'max_concurrent_streams initial_stream_window_size initial_connection_window_size',
    SchemeHeaderTransformation: 'scheme_to_overwrite',
  },
  'envoy/type/v3/percent': { Percent: 'value', FractionalPercent: 'numerator denominator' },
  'envoy/type/v3/http_status': { HttpStatus: 'code' },
  'envoy/type/v3/token_bucket': { TokenBucket: 'max_tokens tokens_per_fill fill_interval' },
  'envoy/type/http/v3/cookie': { Cookie: 'name ttl path' },
  'envoy/type/tracing/v3/custom_tag': { 'CustomTag': 'tag literal', 'CustomTag.Literal': 'value' },
  'envoy/type/matcher/v3/path': { PathMatcher: 'path' },
  'envoy/type/matcher/v3/metadata': { 'MetadataMatcher': 'filter path value', 'MetadataMatcher.PathSegment': 'key' },
  'envoy/type/matcher/v3/value': { ValueMatcher: 'string_match bool_match present_match list_match', ListMatcher: 'one_of' },
  'envoy/type/matcher/v3/string': { StringMatcher: 'exact prefix suffix contains safe_regex ignore_case', ListStringMatcher: 'patterns' },
  'envoy/type/matcher/v3/regex': { RegexMatcher: 'regex', RegexMatchAndSubstitute: 'pattern substitution' },
  'envoy/config/listener/v3/listener': { Listener: 'name address filter_chains listener_filters per_connection_buffer_limit_bytes' },
  'envoy/config/listener/v3/listener_components': {
    Filter: 'name typed_config',
    FilterChain: 'name filter_chain_match filters transport_socket transport_socket_connect_timeout',
    FilterChainMatch: 'server_names',
    ListenerFilter: 'name typed_config',
  },
  'envoy/config/route/v3/route': { RouteConfiguration: 'name virtual_hosts ignore_port_in_host_matching typed_per_filter_config' },
  'envoy/config/route/v3/route_components': {
    'VirtualHost': 'name domains routes retry_policy rate_limits typed_per_filter_config',
    'Route': 'name match route redirect direct_response stat_prefix typed_per_filter_config '
      + 'request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove',
    'RouteMatch': 'prefix path safe_regex path_separated_prefix case_sensitive headers query_parameters',
    'HeaderMatcher': 'name string_match present_match',
    'QueryParameterMatcher': 'name string_match',
    'RouteAction': 'cluster weighted_clusters cluster_not_found_response_code prefix_rewrite regex_rewrite host_rewrite_literal '
      + 'timeout idle_timeout request_mirror_policies retry_policy rate_limits',
    'RouteAction.RequestMirrorPolicy': 'cluster runtime_fraction disable_shadow_host_suffix_append',
    'WeightedCluster': 'clusters',
    'WeightedCluster.ClusterWeight': 'name weight '
      + 'request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove',
    'RetryPolicy': 'retry_on num_retries retry_host_predicate host_selection_retry_max_attempts '
      + 'retriable_status_codes per_try_timeout retry_back_off',
    'RetryPolicy.RetryBackOff': 'base_interval',
    'RetryPolicy.RetryHostPredicate': 'name typed_config',
    'RedirectAction': 'scheme_redirect host_redirect port_redirect path_redirect prefix_rewrite response_code',
    'DirectResponseAction': 'status',
    'FilterConfig': 'config disabled',
    'RateLimit': 'actions',
    'RateLimit.Action': 'generic_key remote_address',
    'RateLimit.Action.GenericKey': 'descriptor_key descriptor_value',
    'RateLimit.Action.RemoteAddress': '',
  },
  'envoy/config/cluster/v3/cluster': {
    'Cluster': 'name type eds_cluster_config connect_timeout lb_policy circuit_breakers typed_extension_protocol_options '
      + 'per_connection_buffer_limit_bytes outlier_detection transport_socket',
    'Cluster.EdsClusterConfig': 'eds_config',
  },
  'envoy/config/cluster/v3/circuit_breaker': {
    'CircuitBreakers': 'thresholds',
    'CircuitBreakers.Thresholds': 'max_connections max_pending_requests max_requests max_retries',
  },
  'envoy/config/cluster/v3/outlier_detection': {
    OutlierDetection: 'consecutive_5xx base_ejection_time max_ejection_percent enforcing_success_rate',
  },
  'envoy/config/endpoint/v3/endpoint': { ClusterLoadAssignment: 'cluster_name endpoints' },
  'envoy/config/endpoint/v3/endpoint_components': {
    LocalityLbEndpoints: 'locality lb_endpoints',
    LbEndpoint: 'endpoint load_balancing_weight',
    Endpoint: 'address',
  },
  'envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager': {
    'HttpConnectionManager': 'stat_prefix rds http_filters common_http_protocol_options http2_protocol_options server_header_transformation '
      + 'request_headers_timeout use_remote_address upgrade_configs normalize_path merge_slashes path_with_escaped_slashes_action '
      + 'http_protocol_options request_timeout strip_trailing_host_dot xff_num_trusted_hops scheme_header_transformation access_log tracing '
      + 'forward_client_cert_details set_current_client_cert_details',
    'HttpConnectionManager.Tracing': 'client_sampling random_sampling custom_tags provider',
    'HttpConnectionManager.SetCurrentClientCertDetails': 'subject uri dns',
    'HttpConnectionManager.UpgradeConfig': 'upgrade_type filters',
    'Rds': 'config_source route_config_name',
    'HttpFilter': 'name typed_config config_discovery disabled',
  },
  'envoy/extensions/filters/http/router/v3/router': { Router: 'suppress_envoy_headers' },
  'envoy/extensions/filters/http/cors/v3/cors': {
    Cors: '',
    CorsPolicy: 'allow_origin_string_match allow_methods allow_headers expose_headers max_age allow_credentials forward_not_matching_preflights',
  },
  'envoy/extensions/filters/http/buffer/v3/buffer': { Buffer: 'max_request_bytes', BufferPerRoute: 'buffer' },
  'envoy/extensions/filters/http/compressor/v3/compressor': { Compressor: 'compressor_library' },
  'envoy/extensions/filters/http/ext_authz/v3/ext_authz': {
    ExtAuthz: 'http_service transport_api_version status_on_error allowed_headers',
    HttpService: 'server_uri path_prefix authorization_response',
    AuthorizationResponse: 'allowed_upstream_headers',
    ExtAuthzPerRoute: 'check_settings',
    CheckSettings: 'grpc_service http_service',
  },
  'envoy/extensions/filters/http/header_mutation/v3/header_mutation': {
    Mutations: 'request_mutations',
    HeaderMutationPerRoute: 'mutations',
    HeaderMutation: '',
  },
  'envoy/extensions/filters/http/jwt_authn/v3/config': {
    JwtAuthentication: 'providers requirement_map',
    JwtProvider: 'issuer audiences local_jwks forward from_headers from_cookies payload_in_metadata claim_to_headers require_expiration',
    JwtHeader: 'name value_prefix',
    JwtClaimToHeader: 'header_name claim_name',
    JwtRequirement: 'provider_name requires_all',
    JwtRequirementAndList: 'requirements',
    PerRouteConfig: 'requirement_name',
  },
  'envoy/extensions/filters/http/local_ratelimit/v3/local_rate_limit': {
    LocalRateLimit: 'stat_prefix token_bucket filter_enabled filter_enforced descriptors vh_rate_limits always_consume_default_token_bucket '
      + 'max_dynamic_descriptors',
  },
  'envoy/extensions/filters/http/rbac/v3/rbac': { RBAC: 'rules', RBACPerRoute: 'rbac' },
  'envoy/extensions/filters/http/stateful_session/v3/stateful_session': {
    StatefulSession: 'session_state',
    StatefulSessionPerRoute: 'stateful_session',
  },
  'envoy/extensions/filters/network/rbac/v3/rbac': { RBAC: 'rules stat_prefix' },
  'envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy': {
    'TcpProxy': 'stat_prefix cluster weighted_clusters max_connect_attempts access_log',
    'TcpProxy.WeightedCluster': 'clusters',
    'TcpProxy.WeightedCluster.ClusterWeight': 'name weight',
  },
  'envoy/extensions/filters/udp/udp_proxy/v3/udp_proxy': { UdpProxyConfig: 'stat_prefix matcher' },
  'envoy/extensions/filters/udp/udp_proxy/v3/route': { Route: 'cluster' },
  'xds/type/matcher/v3/matcher': { 'Matcher': 'on_no_match', 'Matcher.OnMatch': 'action' },
  'xds/core/v3/extension': { TypedExtensionConfig: 'name typed_config' },
  'envoy/extensions/access_loggers/stream/v3/stream': { StdoutAccessLog: 'log_format' },
  'envoy/extensions/common/ratelimit/v3/ratelimit': {
    'RateLimitDescriptor': '',
    'RateLimitDescriptor.Entry': 'key value',
    'LocalRateLimitDescriptor': 'entries token_bucket',
  },
  'envoy/extensions/compression/brotli/compressor/v3/brotli': { Brotli: '' },
  'envoy/extensions/compression/gzip/compressor/v3/gzip': { Gzip: '' },
  'envoy/extensions/http/stateful_session/cookie/v3/cookie': { CookieBasedSessionState: 'cookie' },
  'envoy/extensions/filters/listener/proxy_protocol/v3/proxy_protocol': { ProxyProtocol: '' },
  'envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector': { TlsInspector: '' },
  'envoy/extensions/retry/host/previous_hosts/v3/previous_hosts': { PreviousHostsPredicate: '' },
  'envoy/extensions/transport_sockets/tls/v3/tls': {
    DownstreamTlsContext: 'common_tls_context require_client_certificate',
    UpstreamTlsContext: 'common_tls_context sni',
    CommonTlsContext: 'tls_certificate_sds_secret_configs alpn_protocols tls_certificates validation_context tls_params',
  },
  'envoy/extensions/transport_sockets/tls/v3/secret': { Secret: 'name tls_certificate', SdsSecretConfig: 'name sds_config' },
  'envoy/extensions/transport_sockets/tls/v3/common': {
    TlsCertificate: 'certificate_chain private_key',
    TlsParameters: 'tls_maximum_protocol_version',
    CertificateValidationContext: 'trusted_ca match_typed_subject_alt_names trust_chain_verification',
    SubjectAltNameMatcher: 'san_type matcher',
  },
  'envoy/extensions/upstreams/http/v3/http_protocol_options': {
    'HttpProtocolOptions': 'explicit_http_config',
    'HttpProtocolOptions.ExplicitHttpConfig': 'http2_protocol_options',
  },
};

/** Fields that Envoy has gained since the packaged protos were copied, with their numbers in its API 1.40. */
export const NEWER_FIELDS = [
  {
    file: 'envoy/config/core/v3/protocol',
    message: 'Http1ProtocolOptions',
    fields: 'repeated type.matcher.v3.StringMatcher ignore_http_11_upgrade = 11;',
    imports: 'import "envoy/type/matcher/v3/string.proto";',
  },
  {
    file: 'envoy/extensions/filters/http/ext_authz/v3/ext_authz',
    message: 'CheckSettings',
    fields: 'oneof service_override { config.core.v3.GrpcService grpc_service = 4; HttpService http_service = 5; }',
  },
  {
    file: 'envoy/extensions/filters/http/local_ratelimit/v3/local_rate_limit',
    message: 'LocalRateLimit',
    fields: 'google.protobuf.UInt32Value max_dynamic_descriptors = 18;',
  },
];
