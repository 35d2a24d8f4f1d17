import { Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { ComponentOptions } from './component-operator-props';
import type { IComponentOperator } from './operator-interface';
import { OperatorState } from './operator-state';
import { declareComponent } from './private/component-manifests';
import { ManifestSet } from '../manifests/manifest-set';
import { fail, warn } from '../private/diagnostics';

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

    const { manifests, host } = declareComponent(this, props);
    if (host !== undefined) {
      state.sourceHosts.add(host);
    } else if ('url' in props.source._location && state.deployed?.hasAllowedHosts === false) {
      fail(this, 'the whole URL of the source is a token, so its host cannot be allowed. Give the operator allowedSourceHosts.');
    }
    const set = new ManifestSet(this, 'Default', { cluster: operator.cluster, mode: waitForReady ? 'Ready' : 'Applied', timeout });
    set.add(...manifests);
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
}
