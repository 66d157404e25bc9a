version: 1
description: >-
  F16, fixed. The provider saves its finalizer before it makes anything, so an early deletion leaves
  nothing behind. Report: https://github.com/outscale/cluster-api-provider-outscale/issues/917 The
  same fix elsewhere: https://github.com/cloudfoundry/korifi/pull/1931
setup: manifests/outscale.yaml
actors:
  - name: provider
    watch: OscCluster/a
    when: "!has(object.metadata.deletionTimestamp)"
    steps:
      - patch: {object: OscCluster/a, merge: {metadata: {finalizers: [example.com/network]}}}
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: network}}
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
