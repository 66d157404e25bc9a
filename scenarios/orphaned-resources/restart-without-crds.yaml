version: 1
description: >-
  A manager that restarts after the CRDs have gone takes them to have no instances, and finishes the
  removal (K3, closed).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - stop: module-removal
  # Where a removal stands if the manager dies just after deleting the CRDs.
  - parallel:
      - delete: Keda/kyma-system/default
      - delete: crd/*.keda.sh
  - expect:
      Keda/kyma-system/default: {deleting: true}
      crd/*.keda.sh: gone
  - start: module-removal
  - expect:
      Keda/kyma-system/default: gone
      Deployment/kyma-system/keda-operator: gone
