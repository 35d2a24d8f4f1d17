import { createRegistry, fromBinary, toJson } from '@bufbuild/protobuf';
import { gatewayClass } from './objects';
import type { XdsResource } from '../../../../src/runtime/xds/ads/resource';
import { Configs } from '../../../../src/runtime/xds/envoy/configs';
import type { GatewayConfig } from '../../../../src/runtime/xds/envoy/gateway-config';
import { ClusterSchema } from '../../../../src/runtime/xds/gen/envoy/config/cluster/v3/cluster_pb';
import { ClusterLoadAssignmentSchema } from '../../../../src/runtime/xds/gen/envoy/config/endpoint/v3/endpoint_pb';
import { ListenerSchema } from '../../../../src/runtime/xds/gen/envoy/config/listener/v3/listener_pb';
import { RouteConfigurationSchema } from '../../../../src/runtime/xds/gen/envoy/config/route/v3/route_pb';
import { CorsPolicySchema, CorsSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/filters/http/cors/v3/cors_pb';
import { RouterSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/filters/http/router/v3/router_pb';
import { TlsInspectorSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector_pb';
import {
  HttpConnectionManagerSchema,
} from '../../../../src/runtime/xds/gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb';
import { PreviousHostsPredicateSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/retry/host/previous_hosts/v3/previous_hosts_pb';
import { DownstreamTlsContextSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/transport_sockets/tls/v3/tls_pb';
import { HttpProtocolOptionsSchema } from '../../../../src/runtime/xds/gen/envoy/extensions/upstreams/http/v3/http_protocol_options_pb';
import { Rejection, inputKey } from '../../../../src/runtime/xds/model/inputs';
import { Changes, Translator } from '../../../../src/runtime/xds/model/translator';

export const SCHEMAS = { cluster: ClusterSchema, endpoint: ClusterLoadAssignmentSchema, listener: ListenerSchema, route: RouteConfigurationSchema };

const registry = createRegistry(
  CorsPolicySchema, CorsSchema, RouterSchema, TlsInspectorSchema, HttpConnectionManagerSchema, PreviousHostsPredicateSchema,
  DownstreamTlsContextSchema, HttpProtocolOptionsSchema,
);

/** A resource as Envoy's own documentation writes it. */
export function asJson(type: keyof typeof SCHEMAS, resource: XdsResource): any {
  return toJson(SCHEMAS[type], fromBinary(SCHEMAS[type], resource.bytes), { registry, useProtoFieldName: true });
}

/** The translator and the configurations, fed by hand. An object's uid is its key, and its namespace `default` unless it has one. */
export class World {
  public readonly translator = new Translator();
  public readonly rejections: Rejection[] = [];
  public readonly configs = new Configs(this.translator, {
    acknowledgementChanged: () => undefined,
    rejected: (rejection) => {
      this.rejections.push(rejection);
      this.translator.inputs.setRejections(this.rejections);
      setImmediate(() => this.settle());
    },
  });

  private clock = 0;

  public constructor() {
    this.stage(gatewayClass());
  }

  /** Stores objects without translating them. */
  public stage(...objects: any[]): this {
    for (const object of objects) {
      const stored = complete(object);
      const version = ++this.clock;
      Object.assign(stored.metadata, { uid: inputKey(stored), generation: version, resourceVersion: String(version) }, object.metadata);
      this.translator.inputs.put(stored);
    }
    return this;
  }

  public put(...objects: any[]): Changes {
    return this.stage(...objects).settle();
  }

  public remove(...objects: any[]): Changes {
    objects.forEach((object) => this.translator.inputs.remove(complete(object)));
    return this.settle();
  }

  public settle(): Changes {
    const changes = this.translator.settle();
    this.configs.apply(changes);
    return changes;
  }

  public config(gateway = 'edge'): GatewayConfig {
    return this.configs.get(`Gateway/default/${gateway}`)!;
  }
}

function complete(object: any): any {
  const namespace = ['GatewayClass', 'Namespace'].includes(object.kind) ? undefined : 'default';
  return { ...object, metadata: { namespace, ...object.metadata } };
}
