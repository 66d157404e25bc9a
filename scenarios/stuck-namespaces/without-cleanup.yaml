version: 1
description: >-
  The problem that constraint-cleanup and app-release solve. With neither running, each Cluster goes
  at once, and its namespace hangs on a finalizer whose owner died with that namespace.
setup: manifests/crds
steps:
  - apply: [manifests/kubermatic-cluster.yaml, manifests/giant-swarm-cluster.yaml]
  - parallel:
      - - delete: Cluster.kubermatic.k8c.io/a
        - delete: Namespace/cluster-a
      - - delete: Cluster.cluster.x-k8s.io/org-acme/prod
        - delete: Namespace/prod
  - expect:
      Cluster.kubermatic.k8c.io/a: gone
      Constraint/cluster-a/*:
        count: 2
        deleting: true
        finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
      Namespace/cluster-a:
        deleting: true
        matches: {status: {conditions: [{type: NamespaceFinalizersRemaining, status: "True"}]}}
      Cluster.cluster.x-k8s.io/org-acme/prod: gone
      App/prod/*:
        count: 2
        deleting: true
        finalizers: [operatorkit.giantswarm.io/app-operator-app]
      Namespace/prod: {deleting: true, matches: {status: {phase: Terminating}}}
  # A terminating namespace takes nothing new, so the dead owner cannot be put back into it.
  - apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: syncer, namespace: cluster-a}}
    refused: Forbidden
