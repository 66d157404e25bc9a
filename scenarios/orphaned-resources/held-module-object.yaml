version: 1
description: >-
  The Keda stays, and says what it is waiting for, until the last object of the module has really
  gone (K5, closed).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - patch:
      object: Deployment/kyma-system/keda-operator
      merge: {metadata: {finalizers: [example.com/drain]}}
  - delete: Keda/kyma-system/default
  - expect:
      Deployment/kyma-system/keda-operator: {deleting: true}
      Keda/kyma-system/default:
        matches: {status: {state: Deleting, conditions: [{type: Deleted, status: Unknown}]}}
        cel: object.status.conditions.exists(c, c.message.contains("kyma-system/keda-operator"))
  - removeFinalizer: {object: Deployment/kyma-system/keda-operator, name: example.com/drain}
  - expect:
      Keda/kyma-system/default: gone
