{ kind: Service, metadata: { name: external }, spec: { type: ExternalName } }
---
{ kind: Service, metadata: { name: odd }, spec: { ports: [{ port: 443, appProtocol: https }, { port: 53, protocol: UDP }] } }
---
{ kind: Service, metadata: { name: shared, namespace: other }, spec: { ports: [{ port: 80 }] } }
---
kind: ReferenceGrant
metadata: { name: shared, namespace: other }
spec:
  from: [{ group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default }]
  to: [{ group: '', kind: Service, name: shared }]
---
kind: HTTPRoute
metadata: { name: half }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /half } }]
      backendRefs: [{ name: a, port: 80 }, { name: missing, port: 80, weight: 2 }]
---
kind: HTTPRoute
metadata: { name: kind }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /kind } }]
      backendRefs: [{ name: a, kind: Bucket, group: example.com }]
---
kind: HTTPRoute
metadata: { name: external }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /external } }]
      backendRefs: [{ name: external, port: 80 }]
---
kind: HTTPRoute
metadata: { name: tls }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /tls } }]
      backendRefs: [{ name: odd, port: 443 }]
---
kind: HTTPRoute
metadata: { name: udp }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /udp } }]
      backendRefs: [{ name: odd, port: 53 }]
---
kind: HTTPRoute
metadata: { name: granted }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /granted } }]
      backendRefs: [{ name: shared, namespace: other, port: 80 }]
---
kind: HTTPRoute
metadata: { name: not-granted }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /not-granted } }]
      backendRefs: [{ name: private, namespace: other, port: 80 }]
---
kind: HTTPRoute
metadata: { name: weightless }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /weightless } }]
      backendRefs: [{ name: b, port: 80, weight: 0 }]
