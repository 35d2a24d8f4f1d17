kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /strip } }]
      filters:
        - { type: URLRewrite, urlRewrite: { path: { type: ReplacePrefixMatch, replacePrefixMatch: / } } }
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /swap } }]
      filters:
        - { type: URLRewrite, urlRewrite: { hostname: example.org, path: { type: ReplacePrefixMatch, replacePrefixMatch: /new/ } } }
      backendRefs: [{ name: a, port: 80 }]
    - matches: [{ path: { value: /full } }]
      filters:
        - { type: URLRewrite, urlRewrite: { path: { type: ReplaceFullPath, replaceFullPath: /new } } }
      backendRefs: [{ name: a, port: 80 }]
