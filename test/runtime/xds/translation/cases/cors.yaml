kind: HTTPRoute
metadata: { name: web }
spec:
  parentRefs: [{ name: edge }]
  rules:
    - matches: [{ method: PUT }]
      filters:
        - { type: CORS, cors: { allowOrigins: ['https://Example.org:443', 'http://*.example.com:8080'], allowMethods: [PUT, GET], exposeHeaders: ['*', x-a], allowCredentials: true } }
      backendRefs: [{ name: a, port: 80 }]
