kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /both } }]
      timeouts: { request: 1m30s, backendRequest: 1s500ms }
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /off } }]
      timeouts: { request: 0s }
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /backend } }]
      timeouts: { request: 0s, backendRequest: 1h }
      backendRefs: [{ name: a, port: 80 }]
