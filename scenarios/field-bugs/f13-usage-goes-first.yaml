version: 1
description: >-
  F13. A foreground cascade deletes the Usage that protects a ProviderConfig before the Bucket has
  been cleaned up. The config goes, and the Bucket cannot.
  https://github.com/crossplane/crossplane/issues/4661
knownBug: {check: expect, object: Composite/app}
setup: manifests/crossplane.yaml
actors:
  - name: config-controller
    watch: ProviderConfig/cloud
    finalizer: example.com/in-use
    cleanup: [{expect: {Usage/*: {count: 0}}}]
  - name: provider
    watch: Bucket/data
    finalizer: example.com/provider
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: cloud-bucket}}}]
    cleanup:
      - expect: {ProviderConfig/cloud: present} # Its credentials.
      - {delete: ConfigMap/cloud-bucket, allow: NotFound}
steps:
  - apply: manifests/crossplane-composite.yaml
  - lag: {by: provider, object: Bucket/data}
    name: busy
  - delete: {object: Composite/app, propagation: Foreground}
  - expect: {Usage/data: gone, ProviderConfig/cloud: gone}
    within: 1m
  - release: busy
  - expect: {Bucket/data: {finalizers: [example.com/provider]}, ConfigMap/cloud-bucket: present}
  - expect: {Composite/app: gone}
    within: 2s
