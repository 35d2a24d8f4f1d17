apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: {{ .Values.urgent }}
