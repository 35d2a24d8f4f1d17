kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: windows, port: 1440, protocol: HTTPS, tls: { certificateRefs: [{ name: windows }] } }
    - { name: mismatched, port: 1441, protocol: HTTPS, tls: { certificateRefs: [{ name: mismatched }] } }
    - { name: no-certificate, port: 1442, protocol: HTTPS, tls: { certificateRefs: [{ name: no-certificate }] } }
    - { name: no-key, port: 1443, protocol: HTTPS, tls: { certificateRefs: [{ name: no-key }] } }
    - { name: weak, port: 1444, protocol: HTTPS, tls: { certificateRefs: [{ name: weak }] } }
    - { name: one-of-two, port: 1445, protocol: HTTPS, tls: { certificateRefs: [{ name: missing }, { name: good }] } }
    - { name: wrong-kind, port: 1446, protocol: HTTPS, tls: { certificateRefs: [{ name: good, kind: ConfigMap }] } }
    - { name: granted, port: 1447, protocol: HTTPS, tls: { certificateRefs: [{ name: shared, namespace: other }] } }
    - { name: not-granted, port: 1448, protocol: HTTPS, tls: { certificateRefs: [{ name: private, namespace: other }] } }
---
kind: ReferenceGrant
metadata: { name: shared, namespace: other }
spec:
  from: [{ group: gateway.networking.k8s.io, kind: Gateway, namespace: default }]
  to: [{ group: '', kind: Secret, name: shared }]
