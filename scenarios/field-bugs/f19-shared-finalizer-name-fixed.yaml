version: 1
description: >-
  F19, fixed. Each controller has a finalizer name of its own, so the Secret stays while either
  binding does. Report: https://github.com/gardener/gardener/issues/10159 Proposal:
  https://github.com/gardener/gardener/issues/13036
setup:
  - manifests/gardener.yaml
  - {apiVersion: v1, kind: Secret, metadata: {name: cloud}}
actors:
  - name: secret-bindings
    watch: SecretBinding/old
    finalizer: example.com/gardener
    steps: [{patch: {object: Secret/cloud, apply: {metadata: {finalizers: [example.com/gardener]}}}}]
    cleanup:
      - removeFinalizer: {object: Secret/cloud, name: example.com/gardener}
        allow: [NotFound, NoFinalizer]
  - name: credentials-bindings
    watch: CredentialsBinding/new
    finalizer: example.com/credentials
    steps: [{patch: {object: Secret/cloud, apply: {metadata: {finalizers: [example.com/credentials]}}}}]
    cleanup:
      - removeFinalizer: {object: Secret/cloud, name: example.com/credentials}
        allow: [NotFound, NoFinalizer]
steps:
  - apply:
      - {apiVersion: core.gardener.cloud/v1, kind: SecretBinding, metadata: {name: old}}
      - {apiVersion: core.gardener.cloud/v1, kind: CredentialsBinding, metadata: {name: new}}
  - delete: SecretBinding/old
  - expect:
      CredentialsBinding/new: {deleting: false}
      Secret/cloud: {finalizers: [example.com/credentials]}
  - delete: Secret/cloud
  - expect: {Secret/cloud: present}
