version: 1
description: >-
  K1. A ScaledObject is created between the safe check and its CRD's deletion, and is destroyed.
knownBug: [{check: never-destroyed, object: ScaledObject/default/web}]
setup:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: scaledobjects.keda.sh}
    spec:
      group: keda.sh
      names: {kind: ScaledObject, plural: scaledobjects}
      scope: Namespaced
      versions: [{name: v1alpha1, schema: {openAPIV3Schema: {type: object}}, served: true, storage: true}]
controllers:
  - {use: module-removal, behavior: original, with: {manifest: ../races/manifests/module.yaml}}
invariants: [{name: never-destroyed, object: ScaledObject/default/*, cel: object != null}]
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: default}}
  - hold: {by: steps, verb: create, object: ScaledObject/default/web}
  - hold: {by: module-removal, verb: delete, object: CustomResourceDefinition/scaledobjects.keda.sh}
  - parallel:
      - - wait: 3s
        - delete: Keda/default
      - apply: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}}
        allow: [403, 404, 405]
