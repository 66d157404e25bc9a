version: 1
description: >-
  A second Keda is marked as a duplicate and never held, so deleting it leaves the module to the
  Keda that serves it.
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - apply:
      apiVersion: operator.kyma-project.io/v1alpha1
      kind: Keda
      metadata: {name: second, namespace: default}
  - expect:
      Keda/default/second:
        finalizers: []
        matches:
          status:
            served: "False"
            state: Error
            conditions: [{type: Installed, status: "False", reason: KedaDuplicated}]
        cel: object.status.conditions.exists(c, c.message.contains("kyma-system/default"))
  - delete: Keda/default/second
  - expect:
      Keda/default/second: gone
      Keda/kyma-system/default: {deleting: false, matches: {status: {served: "True"}}}
      Deployment/kyma-system/keda-operator: {deleting: false}
