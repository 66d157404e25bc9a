version: 1
description: >-
  A1. app-operator removes its finalizer first, so the removal by position takes someone else's.
knownBug: [{check: own-finalizers, object: App/default/database}]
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
  - hold: {by: steps, verb: delete, object: App/default/database}
  - hold: {by: app-release, verb: patch, object: App/default/database}
  - parallel:
      - delete: App/database
      - - wait: 3s
        - delete: Cluster/prod
