version: 1
description: >-
  While someone else's finalizer holds a Constraint, the Cluster stays and no Event claims that the
  cleanup is done (C4, closed).
controllers:
  - use: constraint-cleanup
steps:
  - apply: [manifests/kubermatic-cluster.yaml, manifests/audited-constraint.yaml]
  - delete: Cluster/a
  - expect:
      Constraint/cluster-a/*: {count: 1}
      Constraint/cluster-a/audited: {deleting: true, finalizers: [example.com/audit]}
      Cluster/a:
        deleting: true
        finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]
        noEvents: [ConstraintCleanup]
  - removeFinalizer: {object: Constraint/cluster-a/audited, name: example.com/audit}
  - expect:
      Cluster/a: gone
  - expect:
      Cluster/a: {events: [{reason: ConstraintCleanup, type: Normal}]}
