version: 1
description: >-
  The upstream strategy removes the operator but spares the CRDs, so no instance is destroyed. The
  price is that nobody is left to remove the operator's finalizer.
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml, strategy: upstream}
steps:
  - apply: [manifests/keda.yaml, manifests/scaled-objects.yaml]
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default: gone
      Deployment/kyma-system/keda-operator: gone
      crd/*.keda.sh: {count: 2, deleting: false}
      ScaledObject/default/*: {count: 2, deleting: false}
  - delete: ScaledObject/web
  - expect:
      ScaledObject/web: {deleting: true, finalizers: [finalizer.keda.sh]}
