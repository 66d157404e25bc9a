version: 1
description: A failure of a1-wrong-finalizer.yaml, found and shrunk by Finale.
snapshot: false
controllers: [{use: app-release, behavior: original}]
actors:
  - name: app-operator
    watch: App/default/*
    finalizer: operatorkit.giantswarm.io/app-operator-app
steps:
  - apply:
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: Cluster
        metadata: {name: prod, labels: {giantswarm.io/cluster: default}}
      - apiVersion: application.giantswarm.io/v1alpha1
        kind: App
        metadata: {name: database, finalizers: [operatorkit.giantswarm.io/app-operator-app, example.com/backup]}
  - hold: {by: app-operator, verb: patch, object: App/default/database}
  - hold: {by: app-release, verb: patch, object: App/default/database}
  - parallel:
      - delete: App/database
      - - wait: 3s
        - delete: Cluster/prod
# To keep this as a known bug, add:
# knownBug: [{check: own-finalizers, object: App/default/database}]
