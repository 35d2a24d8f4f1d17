kind: HTTPRoute
metadata: { name: partly }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /good } }]
      backendRefs: [{ name: a, port: 80 }]
    - name: lookahead
      matches: [{ path: { type: RegularExpression, value: "/(?!a)" } }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: guarded }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /guarded } }]
      filters:
        - { type: ExtensionRef, extensionRef: { group: example.com, kind: Login, name: staff } }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: large-regex }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ headers: [{ name: a, type: RegularExpression, value: "a{900}b{900}" }] }]
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: host }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: RequestHeaderModifier, requestHeaderModifier: { set: [{ name: Host, value: example.com }] } }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: line-break }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: RequestHeaderModifier, requestHeaderModifier: { add: [{ name: a, value: "secret\r\nb: c" }] } }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: pseudo-header }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: RequestHeaderModifier, requestHeaderModifier: { remove: [':path'] } }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: relative-path }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: URLRewrite, urlRewrite: { path: { type: ReplaceFullPath, replaceFullPath: new } } }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: redirect-and-rewrite }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: RequestRedirect, requestRedirect: {} }
        - { type: URLRewrite, urlRewrite: {} }
---
kind: HTTPRoute
metadata: { name: backend-rewrite }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - backendRefs: [{ name: a, port: 80, filters: [{ type: URLRewrite, urlRewrite: {} }] }]
---
kind: HTTPRoute
metadata: { name: retry }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - retry: { attempts: 2 }
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: sessions }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - sessionPersistence: {}
      backendRefs: [{ name: a, port: 80 }]
---
kind: HTTPRoute
metadata: { name: unknown-filter }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - filters:
        - { type: Compress }
      backendRefs: [{ name: a, port: 80 }]
