version: 1
description: >-
  F19. Two controllers protect a Secret with the same finalizer name. One binding goes, its
  controller removes the finalizer, and the Secret can be deleted from under the other.
  https://github.com/gardener/gardener/issues/10159
knownBug: {check: expect, object: Secret/default/cloud}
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
    finalizer: example.com/gardener
    steps: [{patch: {object: Secret/cloud, apply: {metadata: {finalizers: [example.com/gardener]}}}}]
    cleanup:
      - removeFinalizer: {object: Secret/cloud, name: example.com/gardener}
        allow: [NotFound, NoFinalizer]
steps:
  - apply:
      - {apiVersion: core.gardener.cloud/v1, kind: SecretBinding, metadata: {name: old}}
      - {apiVersion: core.gardener.cloud/v1, kind: CredentialsBinding, metadata: {name: new}}
  - delete: SecretBinding/old
  - expect:
      CredentialsBinding/new: {deleting: false}
      Secret/cloud: {finalizers: []}
  - delete: Secret/cloud
  - expect: {Secret/cloud: present}
    within: 2s
