version: 1
description: >-
  When the server refuses to delete one object of the module, the others still go. The Keda stays
  and reports the error.
setup:
  - manifests/kyma-system.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: keda-settings, namespace: kyma-system}}
controllers:
  - use: module-removal
    with: {manifest: manifests/undeletable-module.yaml}
steps:
  - apply: manifests/keda.yaml
  - delete: Keda/kyma-system/default
  - expect:
      ConfigMap/kyma-system/keda-settings: gone
      Keda/kyma-system/default:
        finalizers: [keda-manager.kyma-project.io/deletion-hook]
        matches:
          status:
            state: Error
            conditions: [{type: Deleted, status: "False", reason: DeletionErr}]
        cel: object.status.conditions.exists(c, c.message.contains("kube-public"))
