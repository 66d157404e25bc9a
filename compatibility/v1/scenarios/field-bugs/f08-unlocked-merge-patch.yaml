version: 1
description: >-
  F08. One controller adds its finalizer with a merge patch from an old copy, which erases
  another's. The Cluster is deleted before that is put back, and its network leaks.
  https://github.com/kubermatic/kubermatic/issues/6759
knownBug: {check: expect, object: ConfigMap/default/network}
setup: manifests/kubermatic.yaml
actors:
  - name: cloud
    watch: Cluster/a
    finalizer: example.com/cloud
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: network}}}]
    cleanup: [{delete: ConfigMap/network, allow: NotFound}]
  - name: backup
    watch: Cluster/a
    filter: object.metadata.generation != oldObject.metadata.generation
    steps:
      - if: >-
          !has(object.metadata.deletionTimestamp) &&
          !(has(object.metadata.finalizers) && 'example.com/backup' in object.metadata.finalizers)
        patch:
          object: Cluster/a
          merge:
            metadata:
              finalizers: "${{ (has(object.metadata.finalizers) ? object.metadata.finalizers : []) + ['example.com/backup'] }}"
      - if: has(object.metadata.deletionTimestamp)
        removeFinalizer: {object: Cluster/a, name: example.com/backup}
        allow: [NotFound, NoFinalizer]
steps:
  - hold: {by: cloud, verb: patch, object: Cluster/a} # Both read, and then they write in this order.
  - hold: {by: backup, verb: patch, object: Cluster/a}
  - hold: {by: cloud, verb: patch, object: Cluster/a, nth: 2}
    name: slow
  - apply: {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: a}}
  - expect: {Cluster/a: {finalizers: [example.com/backup]}, ConfigMap/network: present}
  - delete: Cluster/a
  - release: slow
  - expect: {Cluster/a: gone, ConfigMap/network: gone}
    within: 2s
