apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: {{ .image | quote }}
          command: [node, --eval, "require('http').createServer((_, response) => response.end(process.env.GREETING)).listen(8080)"]
          env:
            - name: GREETING
              value: {{ .greeting | quote }}
          readinessProbe:
            tcpSocket: {port: 8080}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
