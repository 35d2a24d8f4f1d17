import { Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { ComponentOptions } from './component-operator-props';
import type { IComponentOperator } from './operator-interface';
import { OperatorState } from './operator-state';
import { declareComponent } from './private/component-manifests';
import { checkHosts } from './private/operator-flags';
import { ClusterHandle } from '../cluster/handle';
import { ManifestSet } from '../manifests/manifest-set';
import { fail, warn } from '../private/diagnostics';
import { trustingRole, webIdentityPrincipal } from '../workloads/trust';

/** Properties of `OperatorComponent`. */
export interface OperatorComponentProps extends ComponentOptions {
  /** The operator that applies the Component. */
  readonly operator: IComponentOperator;
}

/** A Helm chart or a Kustomize folder that the operator keeps applied. It is deployed after its tenant, and removed before it. */
export class OperatorComponent extends Construct {
  /** The namespace of the Component object. */
  public readonly namespace: string;

  /** The name of the Component object. */
  public readonly componentName: string;

  constructor(scope: Construct, id: string, props: OperatorComponentProps) {
    super(scope, id);
    const state = OperatorState.of(this, props.operator);
    const { operator, namespace, timeout, waitForReady = state.deployed?.waitForReady ?? true } = props;
    this.namespace = namespace;
    this.componentName = props.name;

    const set = new ManifestSet(this, 'Default', { cluster: operator.cluster, mode: waitForReady ? 'Ready' : 'Applied', timeout });
    const { manifests, hosts } = declareComponent({ scope: this, name: props.name, createRole: () => this.createRole(props) }, props);
    set.add(...manifests);
    if (hosts?.main !== undefined) {
      state.sourceHosts.add(hosts.main);
    } else if (hosts && state.deployed?.hasAllowedHosts === false) {
      fail(this, 'the whole URL of the source is a token, so its host cannot be allowed. Give the operator allowedSourceHosts.');
    }
    checkHosts(this, 'additionalHosts', hosts?.others, true)?.forEach((host) => state.sourceHosts.add(`${namespace}=${host}`));
    // At synth, because a tenant may be declared after its Components.
    set.addLazily(() => {
      const { deployed } = state;
      const tenant = state.tenants.get(namespace);
      this.node.addDependency(...[deployed?.controller, deployed?.allowedAccounts, tenant].flatMap((each) => each ?? []));
      if (deployed && !tenant && operator.defaultServiceAccount !== undefined && !Token.isUnresolved(namespace)) {
        warn(this, 'componentWithoutTenant', `No tenant has the namespace '${namespace}', so the operator may not act there. Call addTenant.`);
      }
      return [];
    });
  }

  private createRole({ operator, namespace, serviceAccountName }: OperatorComponentProps): iam.IRole {
    const name = serviceAccountName ?? operator.defaultServiceAccount
      ?? fail(this, "the source is read with the AWS identity of the Component's service account. Give serviceAccountName.");
    return trustingRole(this, 'SourceRole', webIdentityPrincipal(ClusterHandle.of(this, operator.cluster), { namespace, name }));
  }
}
