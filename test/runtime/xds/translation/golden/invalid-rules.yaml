Gateway/default/edge:
  status: []
  listeners:
    http:
      - 3 attached of HTTPRoute, GRPCRoute
  ports:
    - 80 at 10080
  lds:
    - http-80
  sds: []
  rds:
    - http-80:
        "*":
          - match:
              path_separated_prefix: /guarded
            direct_response:
              status: 500
            name: HTTPRoute/default/guarded/0
          - match:
              case_sensitive: false
              path_separated_prefix: /guarded
            direct_response:
              status: 403
            name: HTTPRoute/default/guarded/0
          - match:
              path_separated_prefix: /good
            route:
              cluster: default/a/80
              timeout: 0s
            name: HTTPRoute/default/partly/0
          - match:
              prefix: /
            route:
              cluster: default/a/80
              timeout: 0s
              retry_policy:
                retry_on: connect-failure,refused-stream,reset,retriable-status-codes
                num_retries: 2
                retry_host_predicate:
                  - name: envoy.retry_host_predicates.previous_hosts
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate
                host_selection_retry_max_attempts: "5"
            name: HTTPRoute/default/retry/0
  cds:
    - default/a/80
  eds: []
HTTPRoute/default/partly:
  - - "PartiallyInvalid=True UnsupportedValue: Dropped Rule lookahead: '/(?!a)' is not an RE2 regular expression (error parsing regexp: invalid or unsupported Perl syntax: `(?!`)."
HTTPRoute/default/guarded:
  - - "ResolvedRefs=False InvalidKind: Rule 0: its ExtensionRef filter is not supported, so its requests fail. Use a TrafficPolicy on the rule."
HTTPRoute/default/large-regex:
  - - "Accepted=False UnsupportedValue: Rule 0: 'a{900}b{900}' compiles to 1802 instructions, above the limit of 1000. Use smaller repeat counts."
HTTPRoute/default/host:
  - - "Accepted=False UnsupportedValue: Rule 0: a header modifier cannot change Host. Use the hostname of a URLRewrite filter."
HTTPRoute/default/line-break:
  - - "Accepted=False UnsupportedValue: Rule 0: the value of the header 'a' holds a line break or another control character. Remove it."
HTTPRoute/default/pseudo-header:
  - - 'Accepted=False UnsupportedValue: Rule 0: ":path" is not a header name.'
HTTPRoute/default/relative-path:
  - - 'Accepted=False UnsupportedValue: Rule 0: the replacement path "new" must begin with /, with spaces and non-ASCII text percent-encoded.'
HTTPRoute/default/redirect-and-rewrite:
  - - "Accepted=False IncompatibleFilters: Rule 0: RequestRedirect cannot be combined with URLRewrite. Remove one of them."
HTTPRoute/default/backend-rewrite:
  - - "Accepted=False UnsupportedValue: Rule 0: the filter URLRewrite is not supported on a backendRef. These are: RequestHeaderModifier, ResponseHeaderModifier."
HTTPRoute/default/retry:
  - []
HTTPRoute/default/sessions:
  - - "Accepted=False UnsupportedValue: Rule 0: sessionPersistence is not supported. Use a TrafficPolicy's sessionAffinity."
HTTPRoute/default/unknown-filter:
  - - "Accepted=False UnsupportedValue: Rule 0: the filter Compress is not supported on a rule. These are: RequestHeaderModifier, ResponseHeaderModifier, RequestMirror, RequestRedirect, URLRewrite, CORS, ExtensionRef."
