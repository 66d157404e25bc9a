apiVersion: v1
kind: Namespace
metadata: {name: garden-dev}
---
apiVersion: v1
kind: Secret
metadata: {name: dns, namespace: garden-dev}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: audit-policy, namespace: garden-dev}
