version: 1
description: >-
  A user creates a ScaledObject just as the module is removed, and the module's operator takes it up.
  Either it blocks the removal, or everything goes.
setup: manifests/module.yaml
controllers: [{use: module-removal, behavior: original, with: {manifest: manifests/module.yaml}}]
actors:
  - name: keda-operator
    watch: ScaledObject/default/*
    finalizer: finalizer.keda.sh
    diesWith: sa/keda-operator
endings:
  - ScaledObject/web: {deleting: false}
    Keda/default: present
    crd/*.keda.sh: {deleting: false}
    sa/keda-operator: present
  - {ScaledObject/web: absent, Keda/default: gone, crd/*.keda.sh: gone, sa/keda-operator: gone}
snapshot: false # The endings name every object.
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: default}}
  - parallel:
      - [{wait: 3s}, {delete: Keda/default}]
      - apply: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}}
        allow: [403, 404, 405]
