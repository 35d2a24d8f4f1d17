import { ConditionDraft, holds, toConditions } from './conditions';
import type { GatewayClass, GatewayClassStatus } from '../api/gateway';
import { SUPPORTED_API_VERSION, SUPPORTED_FEATURES } from '../model/features';

/** @param bundleVersion the release that the installed CRDs name, if they name one. */
export function gatewayClassStatus(object: GatewayClass, bundleVersion: string | undefined, now: Date): GatewayClassStatus {
  const unsupported = bundleVersion?.startsWith(`${SUPPORTED_API_VERSION}.`) ? undefined : {
    reason: 'UnsupportedVersion',
    message: `The Gateway API CRDs are of ${bundleVersion ?? 'an unknown release'}. They are served, but only ${SUPPORTED_API_VERSION} is tested.`,
  };
  const drafts: ConditionDraft[] = [
    holds('Accepted', undefined, 'The class is served.'),
    holds('SupportedVersion', unsupported, `The Gateway API CRDs are of ${bundleVersion}.`),
  ];
  return {
    conditions: toConditions(drafts, drafts.map(({ type }) => type), object.status?.conditions, object.metadata.generation, now),
    supportedFeatures: SUPPORTED_FEATURES.map((name) => ({ name })),
  };
}
