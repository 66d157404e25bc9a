apiVersion: v1
kind: Namespace
metadata: {name: cluster-a}
---
apiVersion: kubermatic.k8c.io/v1
kind: Cluster
metadata: {name: a}
status: {namespaceName: cluster-a}
