version: 1
description: >-
  A foreground cascade deletes every dependent at once, but the owner waits only for those that set
  blockOwnerDeletion.
steps:
  - apply:
      - manifests/owner.yaml
      - apiVersion: v1
        kind: Secret
        metadata:
          name: blocking
          namespace: default
          finalizers: [example.com/hold]
          ownerReferences:
            - {apiVersion: v1, kind: ConfigMap, name: owner, blockOwnerDeletion: true}
      - apiVersion: v1
        kind: Secret
        metadata:
          name: not-blocking
          namespace: default
          finalizers: [example.com/hold]
          ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}]
  - delete: {object: ConfigMap/owner, propagation: Foreground}
  - expect:
      ConfigMap/owner: {deleting: true, finalizers: [foregroundDeletion]}
      Secret/default/*blocking: {count: 2, deleting: true, finalizers: [example.com/hold]}
  - removeFinalizer: {object: Secret/blocking, name: example.com/hold}
  - expect:
      ConfigMap/owner: gone
      Secret/blocking: gone
      Secret/not-blocking: {deleting: true, finalizers: [example.com/hold]}
