{ kind: Service, metadata: { name: dns }, spec: { ports: [{ name: udp, port: 53, protocol: UDP }] } }
---
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: tcp, port: 53, protocol: TCP }
    - { name: udp, port: 53, protocol: UDP }
    - { name: web, port: 443, protocol: HTTPS, tls: { certificateRefs: [{ name: good }] } }
    - { name: through, port: 443, protocol: TLS, hostname: '*.db.example.com', tls: { mode: Passthrough } }
---
{ kind: TCPRoute, metadata: { name: tcp }, spec: { parentRefs: [{ name: edge }], rules: [{ backendRefs: [{ name: a, port: 80 }] }] } }
---
{ kind: UDPRoute, metadata: { name: udp }, spec: { parentRefs: [{ name: edge }], rules: [{ backendRefs: [{ name: dns, port: 53 }, { name: a, port: 80 }] }] } }
---
kind: TLSRoute
metadata: { name: tls }
spec: { parentRefs: [{ name: edge }], hostnames: [one.db.example.com], rules: [{ backendRefs: [{ name: b, port: 80 }] }] }
