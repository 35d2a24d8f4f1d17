kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: any, port: 80, protocol: HTTP }
    - { name: wild, port: 80, protocol: HTTP, hostname: '*.example.com' }
    - { name: unused, port: 80, protocol: HTTP, hostname: shop.example.com }
---
kind: HTTPRoute
metadata: { name: on-any }
spec:
  parentRefs: [{ name: edge, sectionName: any }]
  hostnames: [example.org, www.example.com]
  rules:
    - matches: [{ path: { value: /any } }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: on-wild }
spec:
  parentRefs: [{ name: edge, sectionName: wild }]
  rules:
    - matches: [{ path: { value: /wild } }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: narrow }
spec:
  parentRefs: [{ name: edge, sectionName: wild }]
  hostnames: [a.b.example.com, shop.example.com, example.com]
  rules:
    - matches: [{ path: { value: /narrow } }]
      backendRefs: [{ name: b, port: 80 }]
