version: 1
description: >-
  A Cluster without its ID label is held until it gets one, and other Clusters' Apps are left alone
  (A2, closed).
controllers:
  - use: app-release
steps:
  - apply: [manifests/giant-swarm-cluster.yaml, manifests/unlabelled-cluster.yaml]
  - delete: Cluster/org-acme/test
  - expect:
      Cluster/org-acme/test: {deleting: true, events: [MissingClusterID]}
      App/*/*: {count: 3, finalizers: [operatorkit.giantswarm.io/app-operator-app]}
  - patch:
      object: Cluster/org-acme/test
      merge: {metadata: {labels: {giantswarm.io/cluster: test}}}
  - expect:
      Cluster/org-acme/test: gone
      App/test/coredns: {finalizers: []}
      App/prod/*: {count: 2, finalizers: [operatorkit.giantswarm.io/app-operator-app]}
