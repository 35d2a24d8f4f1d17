{{- range $name, $events := dict "migrate" "pre-install,pre-upgrade" "announce" "post-install,post-upgrade" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ledger-{{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
    {{- if eq $name "announce" }}
    helm.sh/hook-delete-policy: hook-succeeded
    {{- end }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: hook
          image: busybox
          command: [echo, {{ $.Values.edition | quote }}]
{{- end }}
