version: 1
description: >-
  The window that no controller can close (C1, A3). A Constraint that is created, or an App that
  regains its finalizer, after the controller's last list still hangs the namespace.
controllers:
  - use: constraint-cleanup
  - use: app-release
steps:
  - apply: [manifests/kubermatic-cluster.yaml, manifests/giant-swarm-cluster.yaml]
  - parallel:
      - - delete: Cluster.kubermatic.k8c.io/a
        - expect: {Cluster.kubermatic.k8c.io/a: gone}
        - apply:
            apiVersion: kubermatic.k8c.io/v1
            kind: Constraint
            metadata:
              name: late
              namespace: cluster-a
              finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
        - delete: Namespace/cluster-a
      - - delete: Cluster.cluster.x-k8s.io/org-acme/prod
        - expect: {Cluster.cluster.x-k8s.io/org-acme/prod: gone}
        - patch:
            object: App/prod/ingress
            merge: {metadata: {finalizers: [operatorkit.giantswarm.io/app-operator-app]}}
        - delete: Namespace/prod
  - expect:
      Constraint/cluster-a/late:
        deleting: true
        finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
      Namespace/cluster-a: {deleting: true}
      App/prod/coredns: gone
      App/prod/ingress: {deleting: true, finalizers: [operatorkit.giantswarm.io/app-operator-app]}
      Namespace/prod: {deleting: true}
