import { ConditionDraft, holds, toConditions } from './conditions';
import type { GatewayClass, GatewayClassStatus } from '../api/gateway';
import { SUPPORTED_API_VERSION, supportedFeatures } from '../model/features';
import type { Problem } from '../model/types';

/** What the installed CRDs say of themselves, if anything. */
export interface Bundle {
  readonly version?: string;
  readonly channel?: string;
}

export function gatewayClassStatus(object: GatewayClass, problem: Problem | undefined, bundle: Bundle, now: Date): GatewayClassStatus {
  const bundleVersion = bundle.version;
  const unsupported = bundleVersion?.startsWith(`${SUPPORTED_API_VERSION}.`) ? undefined : {
    reason: 'UnsupportedVersion',
    message: `The Gateway API CRDs are of ${bundleVersion ?? 'an unknown release'}. They are served, but only ${SUPPORTED_API_VERSION} is tested.`,
  };
  const drafts: ConditionDraft[] = [
    holds('Accepted', problem, 'The class is served.'),
    holds('SupportedVersion', unsupported, `The Gateway API CRDs are of ${bundleVersion}.`),
  ];
  return {
    conditions: toConditions(drafts, drafts.map(({ type }) => type), object.status?.conditions, object.metadata.generation, now),
    supportedFeatures: supportedFeatures(bundle.channel).map((name) => ({ name })),
  };
}
