version: 1
description: >-
  After a restart the original cannot look up the kinds of CRDs that have gone, and takes that for a
  failed check. The removal is blocked for ever (K3).
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    behavior: original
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
      Keda/kyma-system/default:
        finalizers: [keda-manager.kyma-project.io/deletion-hook]
        matches: {status: {state: Warning, conditions: [{type: Deleted, status: "False"}]}}
        events: [{reason: DeletionErr, type: Warning}]
      Deployment/kyma-system/keda-operator: {deleting: false}
