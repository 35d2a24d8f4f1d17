import * as path from 'node:path';
import { Stack, StackProps } from 'aws-cdk-lib';
import { ComponentOperator, ComponentSource, IAccessManagedCluster, KubernetesResources, XdsGateway } from 'cdk-eks-access';
import { Construct } from 'constructs';

export interface PlatformStackProps extends StackProps {
  readonly cluster: IAccessManagedCluster;
}

/** What runs in the cluster: a developers' namespace, a tenant whose app the operator applies, and a gateway in front of that app. */
export class PlatformStack extends Stack {
  constructor(scope: Construct, id: string, { cluster, ...props }: PlatformStackProps) {
    super(scope, id, props);
    new KubernetesResources(this, 'Namespaces', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'dev-web' } }] });

    const operator = new ComponentOperator(this, 'Operator', { cluster, defaultServiceAccount: 'deployer' });
    operator.addTenant('Shop', { namespace: 'shop', namespaceLabels: { 'pod-security.kubernetes.io/enforce': 'restricted' } });
    const web = operator.addComponent('Web', {
      namespace: 'shop',
      name: 'web',
      source: ComponentSource.fromFolder(path.join(__dirname, 'web')),
      values: { replicas: 2, image: 'node:24-slim', greeting: `Hello from ${this.region}` },
    });

    // With no way out to GitHub, give a local copy of the Gateway API's CRDs: cdk deploy -c gatewayApiCrds=FOLDER.
    const edge = new XdsGateway(this, 'Edge', { cluster, crdsPath: this.node.tryGetContext('gatewayApiCrds') });
    edge.addHttpRoute('Web', { namespace: 'shop', rules: [{ backends: [{ serviceName: 'web', port: 80 }] }] }).node.addDependency(web);
  }
}
