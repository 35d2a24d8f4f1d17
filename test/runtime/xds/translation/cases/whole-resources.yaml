kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: http, port: 80, protocol: HTTP }
    - { name: https, port: 443, hostname: example.com, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
---
{ kind: Service, metadata: { name: b }, spec: { ports: [{ port: 80, appProtocol: kubernetes.io/h2c }] } }
---
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: a, port: 80 }, { name: b, port: 80, weight: 3 }]
