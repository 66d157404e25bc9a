# The server never lets kube-public be deleted.
apiVersion: v1
kind: Namespace
metadata: {name: kube-public}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: keda-settings, namespace: kyma-system}
