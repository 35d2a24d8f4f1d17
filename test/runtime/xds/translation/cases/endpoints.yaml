{ kind: Service, metadata: { name: a }, spec: { ports: [{ name: web, port: 80 }] } }
---
kind: EndpointSlice
metadata: { name: a1, labels: { kubernetes.io/service-name: a } }
addressType: IPv4
ports: [{ name: admin, port: 9000 }, { name: web, port: 8080 }]
endpoints:
  - { addresses: [10.0.0.2] }
  - { addresses: [10.0.0.3], conditions: { ready: false } }
  - { addresses: [10.0.0.4], conditions: { ready: false, serving: true, terminating: true } }
---
kind: EndpointSlice
metadata: { name: a2, labels: { kubernetes.io/service-name: a } }
addressType: IPv4
ports: [{ name: admin, port: 9000 }, { name: web, port: 8080 }]
endpoints:
  - { addresses: [10.0.0.2] }
  - { addresses: [10.0.0.1], conditions: { ready: true } }
---
kind: EndpointSlice
metadata: { name: a6, labels: { kubernetes.io/service-name: a } }
addressType: IPv6
ports: [{ name: admin, port: 9000 }, { name: web, port: 8080 }]
endpoints:
  - { addresses: ['2001:db8::1'] }
---
kind: EndpointSlice
metadata: { name: b1, labels: { kubernetes.io/service-name: b } }
addressType: IPv4
ports: [{ port: 3000 }]
endpoints:
  - { addresses: [10.0.1.1], conditions: { ready: false, serving: true, terminating: true } }
  - { addresses: [10.0.1.2], conditions: { ready: false, serving: false, terminating: true } }
---
kind: EndpointSlice
metadata: { name: b2, labels: { kubernetes.io/service-name: b } }
addressType: FQDN
ports: [{ port: 3000 }]
endpoints:
  - { addresses: [example.com] }
---
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /a } }]
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /b } }]
      backendRefs: [{ name: b, port: 80 }]
