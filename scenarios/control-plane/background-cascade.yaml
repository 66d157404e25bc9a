version: 1
description: >-
  A background cascade starts only once the owner has gone, so a finalizer on the owner keeps its
  dependents alive. A dependent with a second owner survives.
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: owner, namespace: default, finalizers: [example.com/hold]}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: co-owner, namespace: default}
      - apiVersion: v1
        kind: Secret
        metadata:
          name: dependent
          namespace: default
          ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}]
      - apiVersion: v1
        kind: Secret
        metadata:
          name: shared
          namespace: default
          ownerReferences:
            - {apiVersion: v1, kind: ConfigMap, name: owner}
            - {apiVersion: v1, kind: ConfigMap, name: co-owner}
  - delete: {object: ConfigMap/owner, propagation: Background}
  - expect:
      ConfigMap/owner: {deleting: true, finalizers: [example.com/hold]}
      Secret/dependent: {deleting: false}
  - removeFinalizer: {object: ConfigMap/owner, name: example.com/hold}
  - expect:
      ConfigMap/owner: gone
      Secret/dependent: gone
      Secret/shared:
        deleting: false
        cel: object.metadata.ownerReferences.map(owner, owner.name) == ["co-owner"]
