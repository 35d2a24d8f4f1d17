import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, Stack, Stage } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AccessManagedCluster, AuthenticationMode, IAccessManagedCluster } from '../../src';
import { decodeDocument } from '../../src/contract/kubernetes-resources';
import { RESOURCE_TYPES } from '../../src/contract/resources';

export interface SynthesizedSet {
  readonly id: string;
  readonly properties: Record<string, any>;
  readonly dependsOn: string[];
  /** The manifests, with `<N>` for the token at position N. */
  readonly objects: any[];
}

export function importedCluster(stack: Stack = new Stack(new App(), 'Stack')): { stack: Stack; cluster: IAccessManagedCluster } {
  const attributes = { clusterName: 'main', authenticationMode: AuthenticationMode.API };
  return { stack, cluster: AccessManagedCluster.fromClusterAttributes(stack, 'Cluster', attributes) };
}

export function setsOf(stack: Stack): SynthesizedSet[] {
  return Object.entries(Template.fromStack(stack).findResources(RESOURCE_TYPES.kubernetesResources)).map(([id, resource]) => ({
    id,
    properties: resource.Properties,
    dependsOn: resource.DependsOn ?? [],
    get objects(): any[] {
      const { Document, Digest, Tokens } = resource.Properties;
      const document = Document ?? fs.readFileSync(path.join(Stage.of(stack)!.assetOutdir, `manifests.${Digest}.json`), 'utf8');
      return decodeDocument(document, Tokens?.map((_: unknown, index: number) => ({ Value: `<${index}>` })));
    },
  }));
}
