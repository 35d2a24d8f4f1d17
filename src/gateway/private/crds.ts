import { IConstruct } from 'constructs';
import { ANNOTATIONS } from '../../contract/apply';
import { GATEWAY_GROUP } from '../../contract/gateway-api';
import { TRAFFIC_POLICY_CRD } from '../../contract/traffic-policy-crd';
import { readManifests } from '../../manifests/files';
import { fail } from '../../private/diagnostics';

const VERSION = 'v1.6.1';

type Channel = 'standard' | 'experimental';

/** The kinds that the control plane reads, and the SHA-256 of each one's file. */
const HASHES: Record<Channel, Record<string, string>> = {
  standard: {
    gatewayclasses: '53710048ba26f8620eed59d5e51b157ecf040daf5c6eef31a4b991e0808c4be5',
    gateways: '25b885f5870b8fff1ae82efa2628b2761cef3745900c2aecf8fb76629a01255a',
    grpcroutes: '53a8d029da8f07e55d3fa58a5cf6de5950dab19fbb8d6a8082fb5e51ca5ef6fc',
    httproutes: 'a424a0d6c953b162e71d1d97bb7e75012d8f1ac264e7274f2763d1b96ab39852',
    referencegrants: '8c645e9333cfa67790cc2a53e0c00076f88b2bd4230d2b49688c78bc34f9b2c3',
    backendtlspolicies: '0d48c9e4b53dd9510cf615b9b1192d9d7afb07a1cc0498c9515627cb1c075419',
    listenersets: 'bf4d4b02564999b2558b96e31465129895db9b3a8adfb90adb9c80eac52a3a70',
    tcproutes: 'd5104d0cf30e924f5e3c9e2e76abd46876401c34ca33b9e79321523eee78c7f6',
    tlsroutes: 'bb8b67926e5d9652cbfd2e19063b7c1d9e78806c9dd671608f57baef2f2e3bbb',
    udproutes: '4b80684c2bf8ef4b0a2a3ab45164ac9f96258fc69912645ff50ced595b0aa6de',
  },
  experimental: {
    gatewayclasses: 'ff653735d0477f97fb3cb2a21245f55ac6996dfe4f39969150f6989d0f1da826',
    gateways: '97092d53c4f61a9d1754f608ad1dc85566e197facb35d629132ff08954bd4422',
    grpcroutes: 'edfefc338093cdef9e0e4832c8286792934d76724c41a80eee22a1be73c132c6',
    httproutes: 'a3615d380381a768edbca2cfec067c037afa82e86bc9b1e29a0b84c8a28d76b3',
    referencegrants: 'e1d9a270f94895640db547421dfa708db2ae935a1a8c033a6cf6481274f5029e',
    backendtlspolicies: '7fa88a1a7d5f13f8a960e8bd48903835a0b833e0f6706f401101a27ff36aff3b',
    listenersets: 'e201afb91dc7c9a4e2b101243639a2b08fe6863f43a83921f97a5ca823ef6a2f',
    tcproutes: '0db798d0997a254120de668fdfb1a536c296e7e99c0a20e1004bc5f6fc7d213f',
    tlsroutes: 'c7fcddb73966fc83ad7001eff8bb910d8a640c7c1f280254e88b93541fc9a82b',
    udproutes: '5832d701ebe3330dc3b033dfe6aa54bff2d565939ad6e6dc2722dbe2ea1e35fb',
  },
};

/** The control plane does not start without these. */
const REQUIRED = ['gatewayclasses', 'gateways', 'grpcroutes', 'httproutes', 'referencegrants'];

export function crdDownloads(channel: Channel): { Url: string; Sha256: string }[] {
  return Object.entries(HASHES[channel]).map(([plural, Sha256]) => ({
    Url: `https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/${VERSION}/config/crd/${channel}/${GATEWAY_GROUP}_${plural}.yaml`,
    Sha256,
  }));
}

/** The same CRDs from a file or a folder. Whatever else is there is left out. */
export function localCrds(scope: IConstruct, location: string): unknown[] {
  const manifests = readManifests(scope, location) as { kind: string; metadata: { name: string } }[];
  return Object.keys(HASHES.standard).flatMap((plural) => {
    const name = `${plural}.${GATEWAY_GROUP}`;
    const crd = manifests.find(({ kind, metadata }) => kind === 'CustomResourceDefinition' && metadata.name === name);
    if (!crd && REQUIRED.includes(plural)) {
      fail(scope, `crdsPath '${location}' lacks the CRD ${name}. Give the Gateway API's standard-install.yaml, or its folder config/crd/standard.`);
    }
    return crd ?? [];
  });
}

/** It is updated with the control plane. It outlives it, since deleting a CRD would delete every guard that users have written. */
export const POLICY_CRD = {
  ...TRAFFIC_POLICY_CRD,
  metadata: { ...TRAFFIC_POLICY_CRD.metadata, annotations: { [ANNOTATIONS.deletePolicy]: 'orphan', [ANNOTATIONS.adoptionPolicy]: 'always' } },
};
