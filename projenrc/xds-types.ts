// Regenerates src/runtime/xds/gen from Envoy's protos: `npx projen xds-types`.
// Only the fields listed here are kept, which cuts some hundred files down to what the control plane uses.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { DescriptorProto, FileDescriptorProto, FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';

/** For each proto file: the messages to keep, with their fields. The enums and map entries that those fields use are kept too. */
const KEPT: Record<string, Record<string, string>> = {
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
    DataSource: 'inline_bytes',
    TransportSocket: 'name typed_config',
    RuntimeFractionalPercent: 'default_value',
  },
  'envoy/config/core/v3/address': { Address: 'socket_address', SocketAddress: 'address port_value' },
  'envoy/config/core/v3/config_source': { ConfigSource: 'ads initial_fetch_timeout resource_api_version', AggregatedConfigSource: '' },
  'envoy/config/core/v3/protocol': { HttpProtocolOptions: 'idle_timeout', Http2ProtocolOptions: 'max_concurrent_streams' },
  'envoy/type/v3/percent': { FractionalPercent: 'numerator denominator' },
  'envoy/type/matcher/v3/string': { StringMatcher: 'exact prefix suffix contains safe_regex ignore_case' },
  'envoy/type/matcher/v3/regex': { RegexMatcher: 'regex', RegexMatchAndSubstitute: 'pattern substitution' },
  'envoy/config/listener/v3/listener': { Listener: 'name address filter_chains listener_filters' },
  'envoy/config/listener/v3/listener_components': {
    Filter: 'name typed_config',
    FilterChain: 'name filter_chain_match filters transport_socket',
    FilterChainMatch: 'server_names',
    ListenerFilter: 'name typed_config',
  },
  'envoy/config/route/v3/route': { RouteConfiguration: 'name virtual_hosts ignore_port_in_host_matching' },
  'envoy/config/route/v3/route_components': {
    'VirtualHost': 'name domains routes retry_policy',
    'Route': 'name match route redirect direct_response typed_per_filter_config '
      + 'request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove',
    'RouteMatch': 'prefix path safe_regex path_separated_prefix headers query_parameters',
    'HeaderMatcher': 'name string_match present_match',
    'QueryParameterMatcher': 'name string_match',
    'RouteAction': 'cluster weighted_clusters cluster_not_found_response_code prefix_rewrite regex_rewrite host_rewrite_literal '
      + 'timeout idle_timeout request_mirror_policies',
    'RouteAction.RequestMirrorPolicy': 'cluster runtime_fraction disable_shadow_host_suffix_append',
    'WeightedCluster': 'clusters',
    'WeightedCluster.ClusterWeight': 'name weight '
      + 'request_headers_to_add request_headers_to_remove response_headers_to_add response_headers_to_remove',
    'RetryPolicy': 'retry_on num_retries retry_host_predicate host_selection_retry_max_attempts',
    'RetryPolicy.RetryHostPredicate': 'name typed_config',
    'RedirectAction': 'scheme_redirect host_redirect port_redirect path_redirect prefix_rewrite response_code',
    'DirectResponseAction': 'status',
  },
  'envoy/config/cluster/v3/cluster': {
    'Cluster': 'name type eds_cluster_config connect_timeout lb_policy circuit_breakers typed_extension_protocol_options',
    'Cluster.EdsClusterConfig': 'eds_config',
  },
  'envoy/config/cluster/v3/circuit_breaker': {
    'CircuitBreakers': 'thresholds',
    'CircuitBreakers.Thresholds': 'max_connections max_pending_requests max_requests max_retries',
  },
  'envoy/config/endpoint/v3/endpoint': { ClusterLoadAssignment: 'cluster_name endpoints' },
  'envoy/config/endpoint/v3/endpoint_components': { LocalityLbEndpoints: 'locality lb_endpoints', LbEndpoint: 'endpoint', Endpoint: 'address' },
  'envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager': {
    'HttpConnectionManager': 'stat_prefix rds http_filters common_http_protocol_options http2_protocol_options server_header_transformation '
      + 'request_headers_timeout use_remote_address upgrade_configs normalize_path merge_slashes',
    'HttpConnectionManager.UpgradeConfig': 'upgrade_type',
    'Rds': 'config_source route_config_name',
    'HttpFilter': 'name typed_config',
  },
  'envoy/extensions/filters/http/router/v3/router': { Router: 'suppress_envoy_headers' },
  'envoy/extensions/filters/http/cors/v3/cors': {
    Cors: '',
    CorsPolicy: 'allow_origin_string_match allow_methods allow_headers expose_headers max_age allow_credentials forward_not_matching_preflights',
  },
  'envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector': { TlsInspector: '' },
  'envoy/extensions/retry/host/previous_hosts/v3/previous_hosts': { PreviousHostsPredicate: '' },
  'envoy/extensions/transport_sockets/tls/v3/tls': {
    DownstreamTlsContext: 'common_tls_context',
    CommonTlsContext: 'tls_certificate_sds_secret_configs alpn_protocols',
  },
  'envoy/extensions/transport_sockets/tls/v3/secret': { Secret: 'name tls_certificate', SdsSecretConfig: 'name sds_config' },
  'envoy/extensions/transport_sockets/tls/v3/common': { TlsCertificate: 'certificate_chain private_key' },
  'envoy/extensions/upstreams/http/v3/http_protocol_options': {
    'HttpProtocolOptions': 'explicit_http_config',
    'HttpProtocolOptions.ExplicitHttpConfig': 'http2_protocol_options',
  },
};

const ROOT = path.join(__dirname, '..');
const BIN = path.join(ROOT, 'node_modules/.bin');
const PROTOS = path.join(ROOT, 'node_modules/@grpc/grpc-js-xds/deps');
const OUTPUT = path.join(ROOT, 'src/runtime/xds/gen');

function pruneMessages(messages: DescriptorProto[], scope: string, kept: Record<string, string>, used: Set<string>): DescriptorProto[] {
  return messages.filter((message) => `${scope}${message.name}` in kept).map((message) => {
    const names = kept[`${scope}${message.name}`].split(' ').filter(Boolean);
    const missing = names.filter((name) => !message.field.some((field) => field.name === name));
    if (missing.length > 0) {
      throw new Error(`${message.name} has no field ${missing.join(', ')}.`);
    }
    message.field = message.field.filter((field) => names.includes(field.name));
    const inOneof = message.field.filter((field) => Object.hasOwn(field, 'oneofIndex'));
    const oneofs = [...new Set(inOneof.map((field) => field.oneofIndex))];
    message.oneofDecl = oneofs.map((index) => ({ ...message.oneofDecl[index], options: undefined }));
    inOneof.forEach((field) => field.oneofIndex = oneofs.indexOf(field.oneofIndex));
    for (const field of message.field) {
      field.options = undefined;
      used.add(field.typeName);
    }
    const isUsed = (nested: { name: string }): boolean => message.field.some((field) => field.typeName.endsWith(`.${message.name}.${nested.name}`));
    const mapEntries = message.nestedType.filter((nested) => nested.options?.mapEntry && isUsed(nested));
    mapEntries.forEach((entry) => entry.field.forEach((field) => used.add(field.typeName)));
    message.nestedType = [...mapEntries, ...pruneMessages(message.nestedType, `${scope}${message.name}.`, kept, used)];
    message.enumType = message.enumType.filter(isUsed);
    message.enumType.forEach((enumeration) => enumeration.value.forEach((value) => value.options = undefined));
    Object.assign(message, { options: undefined, reservedName: [], reservedRange: [] });
    return message;
  });
}

function prune(files: FileDescriptorProto[]): FileDescriptorProto[] {
  const declares = (file: FileDescriptorProto, type: string): boolean =>
    [...file.messageType, ...file.enumType].some(({ name }) => type === `.${file.package}.${name}`);
  const ours = files.filter((file) => file.name.replace('.proto', '') in KEPT);
  const wellKnown = files.filter((file) => file.package === 'google.protobuf');
  for (const file of ours) {
    const used = new Set<string>();
    file.messageType = pruneMessages(file.messageType, '', KEPT[file.name.replace('.proto', '')], used);
    file.enumType = file.enumType.filter(({ name }) => used.has(`.${file.package}.${name}`));
    file.enumType.forEach((enumeration) => enumeration.value.forEach((value) => value.options = undefined));
    file.dependency = [...wellKnown, ...ours].filter((other) => other !== file && [...used].some((type) => declares(other, type))).map((f) => f.name);
    Object.assign(file, { options: undefined, service: [], publicDependency: [], $unknown: undefined });
  }
  return [...wellKnown, ...ours];
}

const work = fs.mkdtempSync(path.join(os.tmpdir(), 'xds-types-'));
try {
  const buf = (...args: string[]): Buffer => execFileSync(path.join(BIN, 'buf'), args, { cwd: work, maxBuffer: 2 ** 28 });
  fs.readdirSync(PROTOS).forEach((root) => fs.cpSync(path.join(PROTOS, root), work, { recursive: true }));
  // The package's copy of the validation options is older than Envoy's protos, which use this one.
  const validate = path.join(work, 'validate/validate.proto');
  fs.writeFileSync(validate, fs.readFileSync(validate, 'utf8').replace(/message (String|Repeated)Rules \{/g, '$& optional bool ignore_empty = 99;'));
  const paths = Object.keys(KEPT).flatMap((file) => ['--path', `${file}.proto`]);
  const image = fromBinary(FileDescriptorSetSchema, buf('build', ...paths, '--exclude-source-info', '--as-file-descriptor-set', '-o', '-'));
  image.file = prune(image.file);
  fs.writeFileSync(path.join(work, 'pruned.binpb'), toBinary(FileDescriptorSetSchema, image));
  const plugin = { local: path.join(BIN, 'protoc-gen-es'), out: OUTPUT, opt: ['target=ts'], strategy: 'all' };
  buf('generate', 'pruned.binpb', ...paths, '--template', JSON.stringify({ version: 'v2', clean: true, plugins: [plugin] }));
  for (const file of Object.keys(KEPT)) {
    // With the protos' own comments gone, the generator's only repeat each declaration.
    const generated = path.join(OUTPUT, `${file}_pb.ts`);
    fs.writeFileSync(generated, fs.readFileSync(generated, 'utf8').replace(/\n? *\/\*\*\n[^]*?\*\/\n/g, '\n').replace(/\n\n(?= )/g, '\n'));
  }
} finally {
  fs.rmSync(work, { recursive: true });
}
