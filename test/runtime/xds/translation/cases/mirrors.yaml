kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: RequestMirror, requestMirror: { backendRef: { name: b, port: 80 }, percent: 7 } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: b, port: 80 }, fraction: { numerator: 1, denominator: 3 } } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: b, port: 80 }, percent: 0 } }
        - { type: RequestMirror, requestMirror: { backendRef: { name: missing, port: 80 } } }
      backendRefs: [{ name: a, port: 80 }]
