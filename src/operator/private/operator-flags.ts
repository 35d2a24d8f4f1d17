import { Duration, Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { isQualifiedName } from '../../contract/dns';
import { escapeExpansion } from '../../contract/pods';
import { checkCount, checkName, checkNamespace } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
import { AllowedIdentity, ComponentOperatorProps } from '../component-operator-props';

export const METRICS_PORT = 8080;

const HOST = /^([a-z0-9-]+=)?(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])\.?(:[1-9]\d{0,4})?$/i;
const MAX_DURATION_MS = 2 ** 31 - 1;

/** The operator's command line. It refuses here what would otherwise end in a pod that cannot start. */
export function operatorFlags(scope: IConstruct, props: ComponentOperatorProps): string[] {
  const duration = (prop: string, value: Duration | undefined): string | undefined => {
    if (value?.isUnresolved()) {
      fail(scope, `${prop} is a token. Give a duration that is known at synth.`);
    }
    if (value && (value.toMilliseconds() < 1 || value.toMilliseconds() > MAX_DURATION_MS)) {
      fail(scope, `${prop} is ${value.toHumanString()}. Give from 1 millisecond to 24 days.`);
    }
    return value && `${value.toMilliseconds()}ms`;
  };
  const identities = (prop: string, values: AllowedIdentity[] = []): string[] => values.map(({ namespace, name }) => {
    checkNamespace(scope, `a namespace in ${prop}`, namespace === '*' ? undefined : namespace);
    if (!name || name !== name.trim() || name === '*') {
      fail(scope, `a name in ${prop} is '${name}'. Give one exact name, with no space at either end.`);
    }
    return `${namespace}=${name}`;
  });

  checkName(scope, 'defaultServiceAccount', props.defaultServiceAccount);
  checkCount(scope, 'maxConcurrentReconciles', props.maxConcurrentReconciles);
  checkCount(scope, 'maxWatches', props.maxWatches, 0);
  const maxSourceBytes = props.maxSourceSize?.toBytes();
  if (maxSourceBytes !== undefined && !Token.isUnresolved(maxSourceBytes) && (maxSourceBytes < 1 || maxSourceBytes > 512 * 1024 * 1024)) {
    fail(scope, `maxSourceSize is ${maxSourceBytes} bytes. Give from 1 byte to 512 MiB.`);
  }
  const { finalizer, fieldOwner } = props;
  if (finalizer !== undefined && !Token.isUnresolved(finalizer) && !isQualifiedName(finalizer)) {
    fail(scope, `finalizer is '${finalizer}'. Give a name such as example.com/operator.`);
  }
  if (fieldOwner !== undefined && !Token.isUnresolved(fieldOwner) && !/^[ -~]{1,128}$/.test(fieldOwner)) {
    fail(scope, `fieldOwner is '${fieldOwner}'. Give 1 to 128 printable characters.`);
  }

  return flags({
    'leader-elect': true,
    'metrics-address': `:${METRICS_PORT}`,
    'log-level': props.debugLogging ? 'debug' : undefined,
    'default-service-account': props.defaultServiceAccount,
    'allow-user': identities('allowedUsers', props.allowedUsers),
    'allow-group': identities('allowedGroups', props.allowedGroups),
    'allow-cross-namespace-refs': props.allowCrossNamespaceRefs,
    'allow-source-host': checkHosts(scope, 'allowedSourceHosts', props.allowedSourceHosts, true),
    'allow-flux-host': checkHosts(scope, 'allowedFluxHosts', props.allowedFluxHosts),
    'allow-kubeconfig-host': checkHosts(scope, 'allowedKubeconfigHosts', props.allowedKubeconfigHosts),
    'max-source-bytes': maxSourceBytes,
    'source-timeout': duration('sourceTimeout', props.sourceTimeout),
    'source-poll-interval': duration('sourcePollInterval', props.sourcePollInterval),
    'render-timeout': duration('renderTimeout', props.renderTimeout),
    'adoption-policy': props.adoptionPolicy,
    'update-policy': props.updatePolicy,
    'delete-policy': props.deletePolicy,
    'missing-namespaces-policy': props.missingNamespacesPolicy,
    'reapply-interval': duration('reapplyInterval', props.reapplyInterval),
    'field-owner': fieldOwner,
    'finalizer': finalizer,
    'max-concurrent-reconciles': props.maxConcurrentReconciles,
    'max-watches': props.maxWatches,
  });
}

export function checkHosts(scope: IConstruct, prop: string, values: string[] | undefined, mayBeEmpty: boolean = false): string[] | undefined {
  if (Token.isUnresolved(values)) {
    fail(scope, `${prop} is a list token. Give a list, whose items may be tokens.`);
  }
  if (values?.length === 0 && !mayBeEmpty) {
    fail(scope, `${prop} is empty, which would mean its default. Leave it out, or give a host that cannot exist, such as none.invalid.`);
  }
  const bad = values?.find((host) => !Token.isUnresolved(host) && !HOST.test(host));
  return bad === undefined ? values : fail(scope, `${prop} holds '${bad}'. Give a host such as example.com, *.example.com or 10.0.0.5:8443.`);
}

/** Container arguments, by the name of their flag. A list repeats its flag. */
export function flags(values: Record<string, string | number | boolean | string[] | undefined>): string[] {
  return Object.entries(values).flatMap(([name, given]) => [given ?? []].flat().flatMap((value) => {
    if (typeof value === 'boolean') {
      return value ? [`--${name}`] : [];
    }
    return [`--${name}=${escapeExpansion(String(typeof value === 'number' ? Token.asString(value) : value))}`];
  }));
}
