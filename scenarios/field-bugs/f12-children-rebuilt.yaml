version: 1
description: >-
  F12. During a foreground deletion the operator replaces each child that goes while the other is
  still stopping. The owner always has a child, so it stays.
  https://github.com/infinispan/infinispan-operator/issues/1428
knownBug: {check: expect, object: Infinispan/default/cache}
snapshot: false # Whether the collector has reached the newest children is a matter of chance.
setup: manifests/infinispan.yaml
actors:
  - name: operator
    watch: Infinispan/cache
    with: {secrets: Secret/cache, sets: StatefulSet/cache}
    steps:
      - if: secrets.size() == 0
        apply:
          apiVersion: v1
          kind: Secret
          metadata: &child
            name: cache
            finalizers: [example.com/stopping] # Lets the steps say when each child goes.
            ownerReferences: [{apiVersion: infinispan.org/v1, kind: Infinispan, name: cache, blockOwnerDeletion: true}]
      - if: sets.size() == 0
        apply:
          apiVersion: apps/v1
          kind: StatefulSet
          metadata: *child
          spec:
            selector: {matchLabels: {app: cache}}
            template: {metadata: {labels: {app: cache}}, spec: {containers: [{name: main, image: cache}]}}
steps:
  - apply: {apiVersion: infinispan.org/v1, kind: Infinispan, metadata: {name: cache}}
  - delete: {object: Infinispan/cache, propagation: Foreground}
  - expect: {Secret/cache: {deleting: true}, StatefulSet/cache: {deleting: true}}
    within: 1m
  - removeFinalizer: {object: Secret/cache, name: example.com/stopping}
  - removeFinalizer: {object: StatefulSet/cache, name: example.com/stopping}
  - expect:
      Secret/cache: present
      StatefulSet/cache: present
      Infinispan/cache: {finalizers: [foregroundDeletion]}
  - expect: {Infinispan/cache: gone}
    within: 2s
