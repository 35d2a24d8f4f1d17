import * as fs from 'node:fs';
import * as path from 'node:path';
import { createRegistry, fromBinary, toJson } from '@bufbuild/protobuf';
import { gatewayClass } from './objects';
import type { XdsResource } from '../../../../src/runtime/xds/ads/resource';
import { Configs } from '../../../../src/runtime/xds/envoy/configs';
import type { GatewayConfig } from '../../../../src/runtime/xds/envoy/gateway-config';
import { ClusterSchema } from '../../../../src/runtime/xds/gen/envoy/config/cluster/v3/cluster_pb';
import { ClusterLoadAssignmentSchema } from '../../../../src/runtime/xds/gen/envoy/config/endpoint/v3/endpoint_pb';
import { ListenerSchema } from '../../../../src/runtime/xds/gen/envoy/config/listener/v3/listener_pb';
import { RouteConfigurationSchema } from '../../../../src/runtime/xds/gen/envoy/config/route/v3/route_pb';
import { Rejection } from '../../../../src/runtime/xds/model/inputs';
import { keyOf } from '../../../../src/runtime/xds/model/references';
import { Changes, Translator, TranslatorOptions } from '../../../../src/runtime/xds/model/translator';

export const SCHEMAS = { cluster: ClusterSchema, endpoint: ClusterLoadAssignmentSchema, listener: ListenerSchema, route: RouteConfigurationSchema };

const GENERATED = path.join(__dirname, '../../../../src/runtime/xds/gen');
const registry = createRegistry(...fs.readdirSync(GENERATED, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'))
  .flatMap((file) => Object.values<any>(jest.requireActual(path.join(GENERATED, file))).filter(({ kind }) => kind === 'file')));

/** A resource as Envoy's own documentation writes it. */
export function asJson(type: keyof typeof SCHEMAS, resource: XdsResource): any {
  return toJson(SCHEMAS[type], fromBinary(SCHEMAS[type], resource.bytes), { registry, useProtoFieldName: true });
}

/** The translator and the configurations, fed by hand. An object's uid is its key, and its namespace `default` unless it has one. */
export class World {
  public readonly translator: Translator;
  public readonly rejections: Rejection[] = [];
  public readonly configs: Configs;

  private clock = 0;

  public constructor(options: TranslatorOptions = {}) {
    this.translator = new Translator(options);
    this.configs = new Configs(this.translator, {
      acknowledgementChanged: () => undefined,
      rejected: (rejection) => {
        this.rejections.push(rejection);
        this.translator.inputs.setRejections(this.rejections);
        setImmediate(() => this.settle());
      },
    });
    this.stage(gatewayClass());
  }

  /** Stores objects without translating them. */
  public stage(...objects: any[]): this {
    for (const object of objects) {
      const stored = complete(object);
      const version = ++this.clock;
      Object.assign(stored.metadata, { uid: keyOf(stored), generation: version, resourceVersion: String(version) }, object.metadata);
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
  return { apiVersion: 'gateway.networking.k8s.io/v1', ...object, metadata: { namespace, ...object.metadata } };
}
