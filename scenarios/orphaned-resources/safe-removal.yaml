version: 1
description: >-
  With no instance of its CRDs, deleting the Keda removes the whole module and the operator's Lease.
  The manager's own Lease stays (K4, closed).
setup: [manifests/kyma-system.yaml, manifests/module.yaml, manifests/leases.yaml]
controllers:
  - use: module-removal
    with: {manifest: manifests/module.yaml}
steps:
  - apply: manifests/keda.yaml
  - expect:
      Keda/kyma-system/default:
        finalizers: [keda-manager.kyma-project.io/deletion-hook]
        matches:
          status:
            served: "True"
            state: Processing
            conditions: [{type: Installed, status: Unknown, reason: Initialized}]
  - delete: Keda/kyma-system/default
  - expect:
      Keda/kyma-system/default: gone
      CustomResourceDefinition/*.keda.sh: gone
      ServiceAccount/kyma-system/keda-operator: gone
      ClusterRole/keda-operator: gone
      Deployment/kyma-system/keda-operator: gone
      Lease/kyma-system/operator.keda.sh: gone
      Lease/kyma-system/4123c01c.operator.kyma-project.io: present
