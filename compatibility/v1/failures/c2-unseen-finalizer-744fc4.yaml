version: 1
description: A failure of c2-unseen-finalizer.yaml, found and shrunk by Finale.
snapshot: false
controllers: [{use: constraint-cleanup, behavior: original}]
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: kubermatic.k8c.io/cleanup-gatekeeper-constraints
steps:
  - lag: {by: constraint-cleanup, object: Constraint/cluster-a/policy, nth: 2}
    name: stale-constraint-3
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: cluster-a}}
      - apiVersion: kubermatic.k8c.io/v1
        kind: Cluster
        metadata: {name: a}
        status: {namespaceName: cluster-a}
      - apiVersion: kubermatic.k8c.io/v1
        kind: Constraint
        metadata: {name: policy, namespace: cluster-a}
  - stop: syncer
  - delete: Cluster/a
  - release: stale-constraint-3
  - expect: {Constraint/cluster-a/policy: gone}
    within: 1s
# To keep this as a known bug, add:
# knownBug: [{check: expect, object: Constraint/cluster-a/policy}]
