version: 1
description: >-
  The original cascade deletes the operator along with the CRDs. An instance that the operator held
  is orphaned, and its CRD hangs with it (K2).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    behavior: original
    with: {manifest: manifests/module.yaml, strategy: cascade}
steps:
  - apply: [manifests/keda.yaml, manifests/scaled-objects.yaml]
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default: gone
      Deployment/kyma-system/keda-operator: gone
      ScaledObject/worker: gone
      ScaledObject/web: {deleting: true, finalizers: [finalizer.keda.sh]}
      crd/scaledobjects.keda.sh:
        deleting: true
        finalizers: [customresourcecleanup.apiextensions.k8s.io]
