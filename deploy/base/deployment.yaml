apiVersion: apps/v1
kind: Deployment
metadata:
  name: finale-operator
  namespace: finale-system
  labels: {app.kubernetes.io/name: finale-operator}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: finale-operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: finale-operator}
    spec:
      serviceAccountName: finale-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: finale-operator
          args: [--config=/etc/finale/operator.yaml, "--listen=0.0.0.0:8080"]
          ports: [{name: http, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: config, mountPath: /etc/finale, readOnly: true}]
      volumes:
        - name: config
          configMap: {name: finale-operator-config}
