version: 1
description: >-
  A user creates a ScaledObject just as the module is removed. The safe strategy must not destroy it.
setup: manifests/module.yaml
controllers: [{use: module-removal, behavior: original, with: {manifest: manifests/module.yaml}}]
invariants:
  - {name: never-destroyed, object: ScaledObject/default/*, cel: object != null}
endings:
  - {ScaledObject/web: present, Keda/default: present, crd/*.keda.sh: present, sa/keda-operator: present}
  - {ScaledObject/web: absent, Keda/default: gone, crd/*.keda.sh: gone, sa/keda-operator: gone}
snapshot: false # The endings name every object.
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: default}}
  - parallel:
      - [{wait: 3s}, {delete: Keda/default}]
      - apply: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: web}}
        allow: [403, 404, 405]
