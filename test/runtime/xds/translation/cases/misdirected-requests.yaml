kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: any, port: 443, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
    - { name: wild, port: 443, hostname: '*.example.com', protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
    - { name: alone, port: 8443, hostname: example.org, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
---
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
