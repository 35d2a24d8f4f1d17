# A case replaces any of these by giving the same kind and name.
kind: Gateway
metadata: { name: edge }
spec:
  gatewayClassName: xds
  listeners: [{ name: http, port: 80, protocol: HTTP }]
---
{ kind: Service, metadata: { name: a }, spec: { ports: [{ port: 80 }] } }
---
{ kind: Service, metadata: { name: b }, spec: { ports: [{ port: 80 }] } }
