version: 1
description: >-
  F01, fixed. The teardown deletes the Constraint and takes the dead controller's finalizer off it.
  Report: https://github.com/kubermatic/kubermatic/issues/6934 Fix:
  https://github.com/kubermatic/kubermatic/pull/7213
waive: {own-finalizers: The fix is to remove the finalizer of a controller that has gone.}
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
      - {delete: Constraint/cluster-a/policy, allow: NotFound}
      - removeFinalizer: {object: Constraint/cluster-a/policy, name: example.com/sync}
        allow: NotFound
      - {delete: Namespace/cluster-a, allow: NotFound}
steps:
  - apply:
      - {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: a}}
      - {apiVersion: kubermatic.k8c.io/v1, kind: Constraint, metadata: {name: policy, namespace: cluster-a}}
  - delete: Cluster/a
  - expect: {Namespace/cluster-a: gone}
