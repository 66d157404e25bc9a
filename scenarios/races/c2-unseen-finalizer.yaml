version: 1
description: The syncer takes up a Constraint and goes down. Deleting the Cluster must clear it.
controllers: [{use: constraint-cleanup, behavior: original}]
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: kubermatic.k8c.io/cleanup-gatekeeper-constraints
steps:
  - apply: [manifests/cluster.yaml, manifests/constraint.yaml]
  - stop: syncer
  - delete: Cluster/a
  - expect: {Constraint/cluster-a/policy: gone}
    within: 1s
