version: 1
description: >-
  C1. A Constraint is created after the sweep, and outlives its syncer. The namespace hangs.
knownBug: [{check: expect, object: Namespace/cluster-a}]
controllers: [{use: constraint-cleanup, behavior: original}]
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: kubermatic.k8c.io/cleanup-gatekeeper-constraints
    diesWith: Namespace/cluster-a
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: cluster-a}}
      - apiVersion: kubermatic.k8c.io/v1
        kind: Cluster
        metadata: {name: a}
        status: {namespaceName: cluster-a}
  - hold: {by: steps, verb: create, object: Constraint/cluster-a/policy}
  - parallel:
      - apply:
          apiVersion: kubermatic.k8c.io/v1
          kind: Constraint
          metadata: {name: policy, namespace: cluster-a}
      - - wait: 3s
        - delete: Cluster/a
  - delete: Namespace/cluster-a
  - expect: {Namespace/cluster-a: gone}
    within: 1s
