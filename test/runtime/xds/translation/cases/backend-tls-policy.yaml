{ kind: Service, metadata: { name: b }, spec: { ports: [{ name: plain, port: 80 }, { name: secure, port: 443 }] } }
---
kind: BackendTLSPolicy
metadata: { name: verified }
spec:
  targetRefs: [{ group: '', kind: Service, name: a }, { group: '', kind: Service, name: b, sectionName: secure }]
---
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: a, port: 80 }, { name: b, port: 80 }, { name: b, port: 443 }]
