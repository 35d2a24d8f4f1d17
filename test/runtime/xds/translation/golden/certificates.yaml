Gateway/default/edge:
  status:
    - "eks-access.dev/ListenersProgrammed=False Invalid: Listener mismatched: Secret default/mismatched has a tls.key that does not belong to the first certificate in tls.crt."
  listeners:
    windows:
      - 0 attached of HTTPRoute, GRPCRoute
    mismatched:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: Secret default/mismatched has a tls.key that does not belong to the first certificate in tls.crt."
      - "Programmed=False Invalid: Secret default/mismatched has a tls.key that does not belong to the first certificate in tls.crt."
    no-certificate:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: Secret default/no-certificate has no readable PEM certificate chain in tls.crt."
      - "Programmed=False Invalid: Secret default/no-certificate has no readable PEM certificate chain in tls.crt."
    no-key:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: Secret default/no-key has no readable, unencrypted PEM private key in tls.key."
      - "Programmed=False Invalid: Secret default/no-key has no readable, unencrypted PEM private key in tls.key."
    weak:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: Secret default/weak has an unsupported key. Use RSA of 2048 bits or more, or ECDSA on P-256, P-384 or P-521."
      - "Programmed=False Invalid: Secret default/weak has an unsupported key. Use RSA of 2048 bits or more, or ECDSA on P-256, P-384 or P-521."
    one-of-two:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: Secret default/missing does not exist, or its type is not kubernetes.io/tls."
    wrong-kind:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False InvalidCertificateRef: ConfigMap default/good of group '' cannot be a certificate. Refer to a Secret of the core group."
      - "Programmed=False Invalid: ConfigMap default/good of group '' cannot be a certificate. Refer to a Secret of the core group."
    granted:
      - 0 attached of HTTPRoute, GRPCRoute
    not-granted:
      - 0 attached of HTTPRoute, GRPCRoute
      - "ResolvedRefs=False RefNotPermitted: Secret other/private is in another namespace. Create a ReferenceGrant in other that lets each Gateway of default refer to it."
      - "Programmed=False Invalid: Secret other/private is in another namespace. Create a ReferenceGrant in other that lets each Gateway of default refer to it."
  ports:
    - 1440 at 1440
    - 1441 at 1441
    - 1442 at 1442
    - 1443 at 1443
    - 1444 at 1444
    - 1445 at 1445
    - 1446 at 1446
    - 1447 at 1447
    - 1448 at 1448
  lds:
    - https-1440
    - https-1441
    - https-1442
    - https-1443
    - https-1444
    - https-1445
    - https-1446
    - https-1447
    - https-1448
  sds:
    - default/windows
    - default/good
    - other/shared
  rds:
    - https-1440/windows:
        "*": []
    - https-1445/one-of-two:
        "*": []
    - https-1447/granted:
        "*": []
  cds: []
  eds: []
