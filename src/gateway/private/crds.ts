import { IConstruct } from 'constructs';
import { readManifests } from '../../manifests/files';
import { GATEWAY_GROUP } from './settings';
import { fail } from '../../private/diagnostics';

const VERSION = 'v1.6.1';

/** The kinds that the control plane reads, and the SHA-256 of each one's file in the standard channel. */
const HASHES: Record<string, string> = {
  gatewayclasses: '53710048ba26f8620eed59d5e51b157ecf040daf5c6eef31a4b991e0808c4be5',
  gateways: '25b885f5870b8fff1ae82efa2628b2761cef3745900c2aecf8fb76629a01255a',
  grpcroutes: '53a8d029da8f07e55d3fa58a5cf6de5950dab19fbb8d6a8082fb5e51ca5ef6fc',
  httproutes: 'a424a0d6c953b162e71d1d97bb7e75012d8f1ac264e7274f2763d1b96ab39852',
  referencegrants: '8c645e9333cfa67790cc2a53e0c00076f88b2bd4230d2b49688c78bc34f9b2c3',
};

export const CRD_DOWNLOADS = Object.entries(HASHES).map(([plural, Sha256]) => ({
  Url: `https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/${VERSION}/config/crd/standard/${GATEWAY_GROUP}_${plural}.yaml`,
  Sha256,
}));

/** The same CRDs from a file or a folder. Whatever else is there is left out. */
export function localCrds(scope: IConstruct, location: string): unknown[] {
  const manifests = readManifests(scope, location) as { kind: string; metadata: { name: string } }[];
  return Object.keys(HASHES).map((plural) => {
    const name = `${plural}.${GATEWAY_GROUP}`;
    return manifests.find(({ kind, metadata }) => kind === 'CustomResourceDefinition' && metadata.name === name)
      ?? fail(scope, `crdsPath '${location}' lacks the CRD ${name}. Give the Gateway API's standard-install.yaml, or its folder config/crd/standard.`);
  });
}
