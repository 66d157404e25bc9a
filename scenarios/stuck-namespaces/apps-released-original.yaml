version: 1
description: >-
  With nothing racing it, the original releases a Cluster's Apps too, whether or not they are being
  deleted.
controllers:
  - use: app-release
    behavior: original
steps:
  - apply: manifests/giant-swarm-cluster.yaml
  - delete: App/prod/ingress
  - expect:
      Cluster/org-acme/prod:
        finalizers: [operatorkit.giantswarm.io/cluster-operator-cluster-controller]
      App/prod/ingress: {deleting: true}
  - delete: Cluster/org-acme/prod
  - expect:
      Cluster/org-acme/prod: gone
      App/prod/ingress: gone
      App/prod/coredns: {deleting: false, finalizers: []}
