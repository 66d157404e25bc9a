version: 1
description: >-
  K2. A ScaledObject is created after the safe check and gains the operator's finalizer. The
  operator is deleted, and removal never ends.
knownBug:
  - {check: endings, object: ScaledObject/default/web}
  - {check: endings, object: CustomResourceDefinition/scaledobjects.keda.sh}
  - {check: endings, object: ServiceAccount/default/keda-operator}
snapshot: false
setup:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: scaledobjects.keda.sh}
    spec:
      group: keda.sh
      names: {kind: ScaledObject, plural: scaledobjects}
      scope: Namespaced
      versions: [{name: v1alpha1, schema: {openAPIV3Schema: {type: object}}, served: true, storage: true}]
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: keda-operator, namespace: default}
controllers:
  - {use: module-removal, behavior: original, with: {manifest: ../races/manifests/module.yaml}}
actors:
  - name: keda-operator
    watch: ScaledObject/default/*
    finalizer: finalizer.keda.sh
    diesWith: sa/keda-operator
endings:
  - Keda/default: present
    ScaledObject/web: {deleting: false}
    crd/*.keda.sh: {deleting: false}
    sa/keda-operator: present
  - {Keda/default: gone, ScaledObject/web: absent, crd/*.keda.sh: gone, sa/keda-operator: gone}
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: default}}
  - hold: {by: steps, verb: create, object: ScaledObject/default/web}
  - hold: {by: module-removal, verb: delete, object: CustomResourceDefinition/scaledobjects.keda.sh}
  - lag: {by: keda-operator, object: ScaledObject/default/web, nth: 2}
  - parallel:
      - - wait: 3s
        - delete: Keda/default
      - apply: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}}
        allow: [403, 404, 405]
