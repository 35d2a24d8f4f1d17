kind: GRPCRoute
metadata: { name: rpc, creationTimestamp: '2021-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  hostnames: ['*.rpc.example.com']
  rules:
    - backendRefs: [{ name: a, port: 80 }]
    - matches: [{ method: { method: Get } }]
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ method: { service: .shop.Cart } }]
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ method: { service: shop.Cart, method: Add }, headers: [{ name: version, value: two }] }]
      backendRefs: [{ name: missing, port: 80 }]
    - matches: [{ method: { type: RegularExpression, service: '^a|b$' } }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: newer, creationTimestamp: '2022-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [www.rpc.example.com]
  rules:
    - backendRefs: [{ name: b, port: 80 }]
---
kind: HTTPRoute
metadata: { name: apart, creationTimestamp: '2022-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [example.com]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
