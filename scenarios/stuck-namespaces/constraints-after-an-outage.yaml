version: 1
description: A namespace that hung while the cleanup was down is freed when the cleanup comes back.
controllers:
  - use: constraint-cleanup
steps:
  - apply: manifests/kubermatic-cluster.yaml
  - stop: constraint-cleanup
  - parallel:
      - delete: Cluster/a
      - delete: Namespace/cluster-a
  - expect:
      Cluster/a: {deleting: true, finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]}
      Constraint/cluster-a/*: {count: 2, deleting: true}
      Namespace/cluster-a: {deleting: true}
  - start: constraint-cleanup
  - expect:
      Cluster/a: gone
      Namespace/cluster-a: gone
