Gateway/default/edge:
  status:
    - "Accepted=True ListenersNotValid: These listeners are not valid: tcp, plain, secure, mutual. Not supported, and ignored: spec.tls.backend."
  listeners:
    tcp:
      - 0 attached of no kind
      - "Accepted=False UnsupportedProtocol: The protocol TCP is not supported. Use HTTP or HTTPS."
      - "Programmed=False Invalid: The protocol TCP is not supported. Use HTTP or HTTPS."
    plain:
      - 0 attached of HTTPRoute, GRPCRoute
      - "Accepted=False PortUnavailable: Listener secure uses port 8000 for HTTPS. Move one of them."
      - "Conflicted=True ProtocolConflict: Listener secure uses port 8000 for HTTPS. Move one of them."
      - "Programmed=False Invalid: Listener secure uses port 8000 for HTTPS. Move one of them."
    secure:
      - 0 attached of HTTPRoute, GRPCRoute
      - "Accepted=False PortUnavailable: Listener plain uses port 8000 for HTTP. Move one of them."
      - "Conflicted=True ProtocolConflict: Listener plain uses port 8000 for HTTP. Move one of them."
      - "Programmed=False Invalid: Listener plain uses port 8000 for HTTP. Move one of them."
    mutual:
      - 0 attached of HTTPRoute, GRPCRoute
      - "Accepted=False UnsupportedValue: Client certificate validation is not supported. Remove it from spec.tls.frontend."
      - "Programmed=False Invalid: Client certificate validation is not supported. Remove it from spec.tls.frontend."
    low:
      - 0 attached of HTTPRoute, GRPCRoute
    shifted:
      - 0 attached of HTTPRoute, GRPCRoute
    reserved:
      - 0 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
    - 10080 at 10081
    - 19000 at 19010
  lds:
    - http-80
    - http-10080
    - http-19000
  sds: []
  rds:
    - http-80:
        "*": []
    - http-10080:
        "*": []
    - http-19000:
        "*": []
  cds: []
  eds: []
Gateway/default/none-valid:
  status:
    - "Accepted=False ListenersNotValid: No listener is valid. The status of each says why."
    - "Programmed=False Invalid: No listener is valid. The status of each says why."
  listeners:
    udp:
      - 0 attached of no kind
      - "Accepted=False UnsupportedProtocol: The protocol UDP is not supported. Use HTTP or HTTPS."
      - "Programmed=False Invalid: The protocol UDP is not supported. Use HTTP or HTTPS."
  ports: []
  lds: []
  sds: []
  rds: []
  cds: []
  eds: []
Gateway/default/fixed-address:
  status:
    - "Accepted=False UnsupportedAddress: The address '192.0.2.9' cannot be requested: the load balancer assigns it. Remove spec.addresses."
    - "Programmed=False Invalid: The address '192.0.2.9' cannot be requested: the load balancer assigns it. Remove spec.addresses."
  listeners:
    http:
      - 0 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        "*": []
  cds: []
  eds: []
