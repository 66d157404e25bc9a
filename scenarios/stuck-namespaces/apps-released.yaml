version: 1
description: >-
  A Cluster and its Apps' namespace are deleted together. Whichever is handled first, the Apps lose
  app-operator's finalizer and the namespace goes.
controllers:
  - use: app-release
steps:
  - apply: manifests/giant-swarm-cluster.yaml
  - expect:
      Cluster/org-acme/prod:
        finalizers: [operatorkit.giantswarm.io/cluster-operator-cluster-controller]
      App/prod/*: {count: 2, finalizers: [operatorkit.giantswarm.io/app-operator-app]}
  - parallel:
      - delete: Cluster/org-acme/prod
      - delete: Namespace/prod
  - expect:
      Cluster/org-acme/prod: gone
      App/prod/*: gone
      Namespace/prod: gone
