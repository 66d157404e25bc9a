version: 1
description: >-
  A3. app-operator puts its finalizer back after the last list, and then dies with the namespace,
  which hangs. No write can depend on another object.
knownBug: {check: expect, object: Namespace/prod}
controllers: [{use: app-release}]
actors:
  - name: app-operator
    watch: App/prod/*
    finalizer: operatorkit.giantswarm.io/app-operator-app
    diesWith: Namespace/prod
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: prod}}
      - apiVersion: cluster.x-k8s.io/v1beta1
        kind: Cluster
        metadata: {name: prod, labels: {giantswarm.io/cluster: prod}}
      - {apiVersion: application.giantswarm.io/v1alpha1, kind: App, metadata: {name: dns, namespace: prod}}
  - hold: {by: app-operator, verb: patch, object: App/prod/dns}
  - delete: Cluster/prod
  - delete: Namespace/prod
  - expect: {Namespace/prod: gone}
    within: 1s
