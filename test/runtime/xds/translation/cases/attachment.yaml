kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: same, port: 80, protocol: HTTP, hostname: example.com }
    - { name: chosen, port: 81, protocol: HTTP, allowedRoutes: { namespaces: { from: Selector, selector: { matchExpressions: [{ key: team, operator: In, values: [web] }] } } } }
    - { name: grpc, port: 82, protocol: HTTP, allowedRoutes: { namespaces: { from: All }, kinds: [{ kind: GRPCRoute }, { kind: TCPRoute }] } }
---
{ kind: GatewayClass, metadata: { name: foreign }, spec: { controllerName: example.com/other } }
---
kind: Gateway
metadata: { name: foreign }
spec:
  gatewayClassName: foreign
  listeners:
    - { name: http, port: 80, protocol: HTTP }
---
{ kind: Namespace, metadata: { name: web, labels: { team: web } } }
---
{ kind: Namespace, metadata: { name: data, labels: { team: data } } }
---
kind: HTTPRoute
metadata: { name: selected, namespace: web }
spec:
  parentRefs: [{ name: edge, namespace: default }, { name: edge, namespace: default, port: 81 }]
  rules:
    - {}
---
kind: HTTPRoute
metadata: { name: not-selected, namespace: data }
spec:
  parentRefs: [{ name: edge, namespace: default }]
  rules:
    - {}
---
kind: HTTPRoute
metadata: { name: no-listener }
spec:
  parentRefs: [{ name: edge, sectionName: same, port: 81 }]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: no-hostname }
spec:
  parentRefs: [{ name: edge }]
  hostnames: [example.org]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: not-ours }
spec:
  parentRefs: [{ name: foreign }, { name: missing }, { name: edge, kind: Service, group: '' }]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
