version: 1
description: >-
  The safe strategy deletes nothing while any CRD has an instance, even one that is being deleted.
  It goes ahead by itself once the last has gone.
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml, strategy: safe}
steps:
  - apply:
      - manifests/keda.yaml
      - manifests/scaled-objects.yaml
      - {apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, metadata: {name: vault}}
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default:
        deleting: true
        matches:
          status:
            state: Warning
            conditions:
              - type: Deleted
                status: "False"
                reason: DeletionErr
                message: 1 instance of clustertriggerauthentications.keda.sh remains
  - parallel:
      - delete: ClusterTriggerAuthentication/vault
      - delete: ScaledObject/default/*
  - expect:
      Keda/kyma-system/default:
        matches: {status: {conditions: [{message: 1 instance of scaledobjects.keda.sh remains}]}}
      crd/*.keda.sh: {count: 2, deleting: false}
      deploy/kyma-system/keda-operator: {deleting: false}
  - removeFinalizer: {object: ScaledObject/web, name: finalizer.keda.sh}
  - expect:
      Keda/kyma-system/default: gone
      crd/*.keda.sh: gone
      deploy/kyma-system/keda-operator: gone
