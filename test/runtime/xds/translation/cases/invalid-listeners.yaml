kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  tls: { backend: { clientCertificateRef: { name: good } }, frontend: { default: { validation: {} } } }
  listeners:
    - { name: sctp, port: 22, protocol: SCTP }
    - { name: plain, port: 8000, protocol: HTTP }
    - { name: secure, port: 8000, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
    - { name: mutual, port: 8443, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
    - { name: low, port: 80, protocol: HTTP }
    - { name: shifted, port: 10080, protocol: HTTP }
    - { name: reserved, port: 19000, protocol: HTTP }
---
kind: Gateway
metadata: { name: none-valid }
spec:
  gatewayClassName: xds
  listeners:
    - { name: quic, port: 53, protocol: QUIC }
---
kind: Gateway
metadata: { name: fixed-address }
spec:
  gatewayClassName: xds
  addresses: [{ type: Hostname, value: edge.example.com }]
  listeners:
    - { name: http, port: 80, protocol: HTTP }
