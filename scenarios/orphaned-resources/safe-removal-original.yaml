version: 1
description: >-
  The original removes the module too, with an Event for each stage, but also deletes the manager's
  own leader Lease (K4).
setup: [manifests/kyma-system.yaml, manifests/module.yaml, manifests/leases.yaml]
controllers:
  - use: module-removal
    behavior: original
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default: gone
      CustomResourceDefinition/*.keda.sh: gone
      Deployment/kyma-system/keda-operator: gone
      Lease/kyma-system/operator.keda.sh: gone
      Lease/kyma-system/4123c01c.operator.kyma-project.io: gone
  - expect:
      Keda/kyma-system/default: {events: [Initialized, Deletion, {reason: Deleted, type: Normal}]}
