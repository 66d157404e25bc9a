version: 1
description: >-
  The release spares app-operator's own App, the Apps of an operator that survives (A4, closed) and
  every other finalizer. It deletes nothing.
controllers:
  - use: app-release
steps:
  - apply: [manifests/giant-swarm-cluster.yaml, manifests/special-apps.yaml]
  - delete: Cluster/org-acme/prod
  - expect:
      Cluster/org-acme/prod: gone
      App/prod/*: {count: 5, deleting: false}
      App/prod/coredns: {finalizers: []}
      App/prod/database: {finalizers: [example.com/backup]}
      App/prod/app-operator: {finalizers: [operatorkit.giantswarm.io/app-operator-app]}
      App/prod/in-cluster: {finalizers: [operatorkit.giantswarm.io/app-operator-app]}
      Namespace/prod: {deleting: false}
