version: 1
description: A Constraint is created just as its Cluster is deleted. The namespace must still go.
controllers: [{use: constraint-cleanup, behavior: original}]
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: kubermatic.k8c.io/cleanup-gatekeeper-constraints
    diesWith: Namespace/cluster-a
steps:
  - apply: manifests/cluster.yaml
  - parallel:
      - apply: manifests/constraint.yaml
      - [{wait: 3s}, {delete: Cluster/a}]
  - delete: Namespace/cluster-a
  - expect: {Namespace/cluster-a: gone}
    within: 1s
