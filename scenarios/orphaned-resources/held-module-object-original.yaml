version: 1
description: >-
  The original is done once its deletes are accepted, so the Keda goes while a finalizer still holds
  part of the module (K5).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    behavior: original
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - patch:
      object: Deployment/kyma-system/keda-operator
      merge: {metadata: {finalizers: [example.com/drain]}}
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default: gone
      Deployment/kyma-system/keda-operator: {deleting: true, finalizers: [example.com/drain]}
