version: 1
description: >-
  F11, fixed. The controller adds its finalizer only to a Cluster that is not deleting, and so gets
  on with the cleanup. https://github.com/kubermatic/kubermatic/issues/5209
setup: manifests/kubermatic.yaml
actors:
  - name: cluster-controller
    watch: Cluster/a
    finalizer: example.com/teardown
    cleanup: [{expect: {Secret/ssh-key: gone}}]
  - name: ssh-keys
    watch: Cluster/a
    steps:
      - patch:
          object: Cluster/a
          apply: {metadata: {uid: "${object.metadata.uid}", finalizers: [example.com/ssh-keys]}}
        if: "!has(object.metadata.deletionTimestamp)"
      - if: has(object.metadata.deletionTimestamp)
        delete: Secret/ssh-key
        allow: NotFound
      - if: has(object.metadata.deletionTimestamp)
        removeFinalizer: {object: Cluster/a, name: example.com/ssh-keys}
        allow: [NotFound, NoFinalizer]
steps:
  - lag: {by: ssh-keys, object: Cluster/a}
    name: behind
  - apply:
      - {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: a}}
      - {apiVersion: v1, kind: Secret, metadata: {name: ssh-key}}
  - delete: Cluster/a
  - release: behind
  - expect: {Cluster/a: gone}
