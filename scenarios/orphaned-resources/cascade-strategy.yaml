version: 1
description: >-
  The cascade strategy destroys the users' instances with their CRDs. The operator stays until it
  has finalized the last of them (K2, closed).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml, strategy: cascade}
steps:
  - apply: [manifests/keda.yaml, manifests/scaled-objects.yaml]
  - delete: Keda/kyma-system/default
  - expect:
      ScaledObject/worker: gone
      ScaledObject/web: {deleting: true, finalizers: [finalizer.keda.sh]}
      crd/scaledobjects.keda.sh: {deleting: true}
      Deployment/kyma-system/keda-operator: {deleting: false}
      Keda/kyma-system/default: {deleting: true, matches: {status: {state: Deleting}}}
  - removeFinalizer: {object: ScaledObject/web, name: finalizer.keda.sh}
  - expect:
      ScaledObject/web: gone
      crd/*.keda.sh: gone
      Deployment/kyma-system/keda-operator: gone
      Keda/kyma-system/default: gone
