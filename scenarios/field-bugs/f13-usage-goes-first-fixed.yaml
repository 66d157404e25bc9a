version: 1
description: >-
  F13, fixed. The Usage has a finalizer, which stays until the provider has finished with the
  Bucket. Report: https://github.com/crossplane/crossplane/issues/4661 Fix:
  https://github.com/crossplane/crossplane-runtime/pull/1113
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
  - name: usage-tracker
    watch: Usage/data
    finalizer: example.com/usage
    cleanup: [{expect: {Bucket/data: {finalizers: [foregroundDeletion]}}}]
steps:
  - apply: manifests/crossplane-composite.yaml
  - lag: {by: provider, object: Bucket/data}
    name: busy
  - delete: {object: Composite/app, propagation: Foreground}
  - expect: {Usage/data: {deleting: true}, ProviderConfig/cloud: {deleting: true}}
    within: 1m
  - release: busy
  - expect: {Bucket/data: gone, ConfigMap/cloud-bucket: gone}
  - expect: {Composite/app: gone}
