version: 1
description: >-
  The original reports that all Constraints are deleted and releases the Cluster, while someone
  else's finalizer still holds one (C4).
controllers:
  - use: constraint-cleanup
    behavior: original
steps:
  - apply: [manifests/kubermatic-cluster.yaml, manifests/audited-constraint.yaml]
  - delete: Cluster/a
  - expect:
      Cluster/a: gone
      Constraint/cluster-a/audited: {deleting: true, finalizers: [example.com/audit]}
  - expect:
      Cluster/a: {events: [{reason: ConstraintCleanup, type: Normal, message: All Constraints}]}
