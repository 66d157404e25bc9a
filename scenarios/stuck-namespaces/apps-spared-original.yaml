version: 1
description: >-
  The original spares app-operator's own App, but strips an App whose operator survives, so that App
  will never be uninstalled (A4).
controllers:
  - use: app-release
    behavior: original
steps:
  - apply: [manifests/giant-swarm-cluster.yaml, manifests/special-apps.yaml]
  - delete: Cluster/org-acme/prod
  - expect:
      Cluster/org-acme/prod: gone
      App/prod/database: {finalizers: [example.com/backup]}
      App/prod/app-operator: {finalizers: [operatorkit.giantswarm.io/app-operator-app]}
      App/prod/in-cluster: {finalizers: []}
