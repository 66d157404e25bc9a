version: 1
description: >-
  Each controller leaves a paused Cluster alone, and picks it up when the pause ends. Either of two
  annotations pauses app-release.
controllers:
  - use: constraint-cleanup
  - use: app-release
steps:
  - apply: [manifests/kubermatic-cluster.yaml, manifests/giant-swarm-cluster.yaml]
  - parallel:
      - - patch: {object: Cluster.kubermatic.k8c.io/a, merge: {spec: {pause: true}}}
        - delete: Cluster.kubermatic.k8c.io/a
      - - patch:
            object: Cluster.cluster.x-k8s.io/org-acme/prod
            merge: {metadata: {annotations: {cluster.x-k8s.io/paused: "true"}}}
        - delete: Cluster.cluster.x-k8s.io/org-acme/prod
  - patch:
      object: Cluster.cluster.x-k8s.io/org-acme/prod
      merge:
        metadata:
          annotations: {cluster.x-k8s.io/paused: null, operatorkit.giantswarm.io/paused: "true"}
  - expect:
      Cluster.kubermatic.k8c.io/a: {deleting: true}
      Constraint/cluster-a/*: {count: 2, deleting: false}
      Cluster.cluster.x-k8s.io/org-acme/prod: {deleting: true}
      App/prod/*: {count: 2, finalizers: [operatorkit.giantswarm.io/app-operator-app]}
  - parallel:
      - patch: {object: Cluster.kubermatic.k8c.io/a, merge: {spec: {pause: false}}}
      - patch:
          object: Cluster.cluster.x-k8s.io/org-acme/prod
          merge: {metadata: {annotations: {operatorkit.giantswarm.io/paused: "false"}}}
  - expect:
      Cluster.kubermatic.k8c.io/a: gone
      Constraint/cluster-a/*: gone
      Cluster.cluster.x-k8s.io/org-acme/prod: gone
      App/prod/*: {count: 2, finalizers: []}
