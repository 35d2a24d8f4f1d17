/** TLS with clients, and with backends. */
import { FROM_ADS, Init, extension } from './values';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import type { DataSourceSchema, TransportSocketSchema } from '../gen/envoy/config/core/v3/base_pb';
import {
  CertificateValidationContext_TrustChainVerification as Verification, SubjectAltNameMatcher_SanType as SanType, TlsCertificateSchema,
  TlsParameters_TlsProtocol as TlsProtocol,
} from '../gen/envoy/extensions/transport_sockets/tls/v3/common_pb';
import { SecretSchema } from '../gen/envoy/extensions/transport_sockets/tls/v3/secret_pb';
import { DownstreamTlsContextSchema, UpstreamTlsContextSchema } from '../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb';
import type { BackendTls, Certificate, TlsTermination } from '../model/types';

type Socket = Init<typeof TransportSocketSchema>;

const TLS_SOCKET = 'envoy.transport_sockets.tls';
const SYSTEM_AUTHORITIES: Init<typeof DataSourceSchema> = { specifier: { case: 'filename', value: '/etc/ssl/certs/ca-certificates.crt' } };

export function clientSocket({ certificates, clientValidation }: TlsTermination, http: boolean): Socket {
  const validation = clientValidation && {
    trustedCa: inline(clientValidation.authorities),
    trustChainVerification: clientValidation.required ? Verification.VERIFY_TRUST_CHAIN : Verification.ACCEPT_UNTRUSTED,
  };
  return extension(TLS_SOCKET, DownstreamTlsContextSchema, {
    requireClientCertificate: clientValidation?.required,
    commonTlsContext: {
      alpnProtocols: http ? ['h2', 'http/1.1'] : [],
      tlsCertificateSdsSecretConfigs: certificates.map((certificate) => ({ name: secretName(certificate), sdsConfig: FROM_ADS })),
      validationContextType: validation && { case: 'validationContext', value: validation },
    },
  });
}

export function backendSocket({ serverName, names, authorities }: BackendTls, http2: boolean, own: Certificate | undefined): Socket {
  const matchTypedSubjectAltNames = names.map(({ uri, value }) =>
    ({ sanType: uri ? SanType.URI : SanType.DNS, matcher: { matchPattern: { case: 'exact', value } as const } }));
  const trustedCa = authorities === undefined ? SYSTEM_AUTHORITIES : inline(authorities);
  return extension(TLS_SOCKET, UpstreamTlsContextSchema, {
    sni: serverName,
    commonTlsContext: {
      alpnProtocols: http2 ? ['h2'] : [],
      // As a client, Envoy stops at 1.2 unless it is told otherwise.
      tlsParams: { tlsMaximumProtocolVersion: TlsProtocol.TLSv1_3 },
      tlsCertificates: own ? [keyPair(own)] : [],
      validationContextType: { case: 'validationContext', value: { trustedCa, matchTypedSubjectAltNames } },
    },
  });
}

export function secretResource(certificate: Certificate): XdsResource {
  const name = secretName(certificate);
  const bytes = encode(SecretSchema, { name, type: { case: 'tlsCertificate', value: keyPair(certificate) } });
  return new XdsResource('secret', name, [bytes], { subjects: () => [certificate] });
}

function secretName({ key }: Certificate): string {
  return key.slice('Secret/'.length);
}

function keyPair({ chain, privateKey }: Certificate): Init<typeof TlsCertificateSchema> {
  return { certificateChain: inline(chain), privateKey: inline(privateKey) };
}

function inline(content: string | Buffer): Init<typeof DataSourceSchema> {
  return { specifier: { case: 'inlineBytes', value: Buffer.from(content) } };
}
