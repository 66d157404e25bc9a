version: 1
description: With nothing racing it, the original cleanup clears a Cluster's Constraints too.
controllers:
  - use: constraint-cleanup
    behavior: original
steps:
  - apply: manifests/kubermatic-cluster.yaml
  - expect:
      Cluster/a: {finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]}
  - delete: Cluster/a
  - expect:
      Cluster/a: gone
      Constraint/cluster-a/*: gone
