kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /rule } }]
      filters:
        - { type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: X-A, value: 5% }, { name: x-a, value: ignored }], add: [{ name: X-B, value: b }], remove: [X-C] } }
        - { type: ResponseHeaderModifier, responseHeaderModifier: { remove: [Server] } }
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /backend } }]
      filters:
        - { type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-a, value: rule }] } }
      backendRefs:
        - { name: a, port: 80, filters: [{ type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: x-a, value: own }] } }] }
        - { name: b, port: 80 }
