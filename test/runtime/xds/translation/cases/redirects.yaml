kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners:
    - { name: usual, port: 80, protocol: HTTP }
    - { name: unusual, port: 8080, protocol: HTTP }
---
kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ path: { value: /scheme } }]
      filters:
        - { type: RequestRedirect, requestRedirect: { scheme: https, statusCode: 301 } }
    - matches: [{ path: { value: /host } }]
      filters:
        - { type: RequestRedirect, requestRedirect: { hostname: example.org, statusCode: 303 } }
    - matches: [{ path: { value: /port } }]
      filters:
        - { type: RequestRedirect, requestRedirect: { port: 8443, statusCode: 307, path: { type: ReplaceFullPath, replaceFullPath: /new } } }
