version: 1
description: >-
  F01. A Cluster's teardown takes down the controller that holds a finalizer in its namespace, so
  the namespace never goes. https://github.com/kubermatic/kubermatic/issues/6934
knownBug: {check: expect, object: Namespace/cluster-a}
setup:
  - manifests/kubermatic.yaml
  - {apiVersion: v1, kind: Namespace, metadata: {name: cluster-a}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: syncer, namespace: cluster-a}
    spec:
      selector: {matchLabels: {app: syncer}}
      template: {metadata: {labels: {app: syncer}}, spec: {containers: [{name: main, image: syncer}]}}
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: example.com/sync
    diesWith: Deployment/cluster-a/syncer
  - name: cluster-controller
    watch: Cluster/a
    finalizer: example.com/teardown
    cleanup:
      - {delete: Deployment/cluster-a/syncer, allow: NotFound}
      - {delete: Namespace/cluster-a, allow: NotFound}
steps:
  - apply:
      - {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: a}}
      - {apiVersion: kubermatic.k8c.io/v1, kind: Constraint, metadata: {name: policy, namespace: cluster-a}}
  - delete: Cluster/a
  - expect:
      Cluster/a: gone
      Constraint/cluster-a/policy: {deleting: true, finalizers: [example.com/sync]}
  - expect: {Namespace/cluster-a: gone}
    within: 2s
