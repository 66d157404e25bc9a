version: 1
description: >-
  C5. A Constraint is recreated while the sweep is busy with another, and the new one is stripped
  though nobody deleted it.
knownBug: {check: strips-only-deleting, object: Constraint/cluster-a/b}
controllers: [{use: constraint-cleanup, behavior: original}]
invariants:
  - name: strips-only-deleting
    object: Constraint/cluster-a/*
    cel: object == null || has(object.metadata.finalizers)
steps:
  - apply:
      - ../races/manifests/cluster.yaml
      - apiVersion: kubermatic.k8c.io/v1
        kind: Constraint
        metadata: {name: a, namespace: cluster-a, finalizers: &syncer [kubermatic.k8c.io/cleanup-gatekeeper-constraints]}
      - &b
        apiVersion: kubermatic.k8c.io/v1
        kind: Constraint
        metadata: {name: b, namespace: cluster-a, finalizers: *syncer}
  - hold: {by: constraint-cleanup, verb: patch, object: Constraint/cluster-a/*}
    name: busy
  - delete: Cluster/a
  - patch: {object: Constraint/cluster-a/b, merge: {metadata: {finalizers: null}}}
  - apply: *b
  - release: busy
