apiVersion: v1
kind: Namespace
metadata:
  name: finale-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
