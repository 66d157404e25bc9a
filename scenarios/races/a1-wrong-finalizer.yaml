version: 1
description: >-
  An App is deleted along with its Cluster, so app-operator and app-release both go for its first
  finalizer. The second must stay.
controllers: [{use: app-release, behavior: original}]
actors:
  - {name: app-operator, watch: App/default/*, finalizer: operatorkit.giantswarm.io/app-operator-app}
steps:
  - apply:
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: Cluster
        metadata: {name: prod, labels: {giantswarm.io/cluster: default}}
      - apiVersion: application.giantswarm.io/v1alpha1
        kind: App
        metadata:
          name: database
          finalizers: [operatorkit.giantswarm.io/app-operator-app, example.com/backup]
  - parallel:
      - delete: App/database
      - [{wait: 3s}, {delete: Cluster/prod}]
  - expect: {Cluster/prod: gone}
