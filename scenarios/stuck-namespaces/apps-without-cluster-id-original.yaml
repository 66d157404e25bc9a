version: 1
description: >-
  The original takes a missing ID label to mean every namespace, and strips the Apps of a Cluster
  that nobody deleted (A2).
controllers:
  - use: app-release
    behavior: original
steps:
  - apply: [manifests/giant-swarm-cluster.yaml, manifests/unlabelled-cluster.yaml]
  - delete: Cluster/org-acme/test
  - expect:
      Cluster/org-acme/test: gone
      Cluster/org-acme/prod: {deleting: false}
      App/prod/*: {count: 2, finalizers: []}
