version: 1
description: >-
  F16. The provider makes a network and only then saves its finalizer. A deletion in between meets
  no finalizer, and the network leaks.
  https://github.com/outscale/cluster-api-provider-outscale/issues/917
knownBug: {check: expect, object: ConfigMap/default/network}
setup: manifests/outscale.yaml
actors:
  - name: provider
    watch: OscCluster/a
    when: "!has(object.metadata.deletionTimestamp)"
    steps:
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: network}}
      - patch: {object: OscCluster/a, merge: {metadata: {finalizers: [example.com/network]}}}
  - name: provider-cleanup
    watch: OscCluster/a
    when: has(object.metadata.deletionTimestamp)
    finalizer: example.com/network
    cleanup: [{delete: ConfigMap/network, allow: NotFound}]
steps:
  - hold: {by: provider, verb: patch, object: OscCluster/a}
    name: saving
  - apply: {apiVersion: infrastructure.cluster.x-k8s.io/v1, kind: OscCluster, metadata: {name: a}}
  - delete: OscCluster/a
  - expect: {OscCluster/a: gone}
  - release: saving
  - expect: {ConfigMap/network: absent}
    within: 2s
