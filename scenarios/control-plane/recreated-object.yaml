version: 1
description: >-
  An object recreated under the same name is a different object. It inherits neither the finalizers
  nor the dependents of its predecessor.
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: owner, namespace: default, finalizers: [example.com/hold]}
      - apiVersion: v1
        kind: Secret
        metadata:
          generateName: dependent-
          namespace: default
          ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}]
  - delete: ConfigMap/owner
  # The successor races the garbage collector, which goes by uid and so is not fooled.
  - removeFinalizer: {object: ConfigMap/owner, name: example.com/hold}
    settle: false
  - apply: manifests/owner.yaml
  - expect:
      ConfigMap/owner: {deleting: false, finalizers: []}
      Secret/default/dependent-*: gone
