Gateway/default/edge:
  status:
    - "Accepted=True ListenersNotValid: These listeners are not valid: sctp, plain, secure, mutual."
    - "eks-access.dev/ListenersProgrammed=False Invalid: Listener sctp: The protocol SCTP is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
  listeners:
    sctp:
      - 0 attached of no kind
      - "Accepted=False UnsupportedProtocol: The protocol SCTP is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
      - "Programmed=False Invalid: The protocol SCTP is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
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
      - "Accepted=False NoValidCACertificate: No CA certificate for clients can be used."
      - "Programmed=False Invalid: No CA certificate for clients can be used."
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
    - "eks-access.dev/ListenersProgrammed=False Invalid: Listener quic: The protocol QUIC is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
  listeners:
    quic:
      - 0 attached of no kind
      - "Accepted=False UnsupportedProtocol: The protocol QUIC is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
      - "Programmed=False Invalid: The protocol QUIC is not supported. Use HTTP, HTTPS, TLS, TCP or UDP."
  ports: []
  lds: []
  sds: []
  rds: []
  cds: []
  eds: []
Gateway/default/fixed-address:
  status:
    - "Accepted=False UnsupportedAddress: An address of the type Hostname cannot be requested. Use IPAddress, or NamedAddress for an Elastic IP."
    - "Programmed=False Invalid: An address of the type Hostname cannot be requested. Use IPAddress, or NamedAddress for an Elastic IP."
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
