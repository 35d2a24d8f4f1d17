kind: HTTPRoute
metadata: { name: newer, creationTimestamp: '2024-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: a, port: 80 }]
    - name: prefix
      matches: [{ path: { value: /shop/ } }]
      backendRefs: [{ name: a, port: 80 }]
    - name: query
      matches: [{ path: { value: /shop }, queryParams: [{ name: v, value: "1" }, { name: v, value: ignored }] }]
      backendRefs: [{ name: a, port: 80 }]
    - name: header
      matches: [{ path: { value: /shop }, headers: [{ name: Host, type: RegularExpression, value: "(?i)a.*" }, { name: host, value: ignored }] }]
      backendRefs: [{ name: a, port: 80 }]
    - name: method
      matches: [{ path: { value: /shop }, method: POST }]
      backendRefs: [{ name: a, port: 80 }]
    - name: regex
      matches: [{ path: { type: RegularExpression, value: "/[0-9]+" } }]
      backendRefs: [{ name: a, port: 80 }]
    - name: exact
      matches: [{ path: { type: Exact, value: / } }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: older-z, creationTimestamp: '2020-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /shop } }]
      backendRefs: [{ name: b, port: 80 }]
---
kind: HTTPRoute
metadata: { name: older-a, creationTimestamp: '2020-01-01T00:00:00Z' }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /shop } }]
      backendRefs: [{ name: b, port: 80 }]
    - matches: [{ path: { value: /shop } }]
      backendRefs: [{ name: a, port: 80 }]
