version: 1
description: >-
  Deleting a Cluster deletes its Constraints and strips the syncer's finalizer from them, so nothing
  is left to hang the namespace.
controllers:
  - use: constraint-cleanup
steps:
  - apply: manifests/kubermatic-cluster.yaml
  - expect:
      Cluster/a: {finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]}
      Constraint/cluster-a/*: {count: 2, deleting: false}
  - delete: Cluster/a
  - expect:
      Cluster/a: gone
      Constraint/cluster-a/*: gone
      Namespace/cluster-a: {deleting: false}
  - delete: Namespace/cluster-a
  - expect:
      Namespace/cluster-a: gone
