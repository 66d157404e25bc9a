# A Kubermatic Cluster and its Constraints. Their finalizer belongs to a syncer that runs in the
# Cluster's namespace and dies with it.
apiVersion: v1
kind: Namespace
metadata: {name: cluster-a}
---
apiVersion: kubermatic.k8c.io/v1
kind: Cluster
metadata: {name: a}
status: {namespaceName: cluster-a}
---
apiVersion: kubermatic.k8c.io/v1
kind: Constraint
metadata:
  name: require-labels
  namespace: cluster-a
  finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
---
apiVersion: kubermatic.k8c.io/v1
kind: Constraint
metadata:
  name: trusted-images
  namespace: cluster-a
  finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
