{{- $stored := lookup "v1" "Secret" .Release.Namespace "ledger" }}
apiVersion: v1
kind: Secret
metadata:
  name: ledger
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $stored }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger
data:
  edition: {{ .Values.edition | quote }}
{{- if eq .Values.edition "first" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger-first-only
{{- end }}
