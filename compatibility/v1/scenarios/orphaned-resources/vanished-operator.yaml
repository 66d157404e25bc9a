version: 1
description: >-
  An operator is uninstalled before its custom resources. The one that carries its finalizer can no
  longer be deleted, and waiting does not help.
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
settle:
  # The rest of the module has no part in this, so it stays out of the snapshot.
  ignore: [ClusterRole/keda-operator, ServiceAccount/kyma-system/keda-operator]
steps:
  - apply: manifests/scaled-objects.yaml
  - delete: Deployment.apps/kyma-system/keda-operator
  - delete: ScaledObject/default/*
  - wait: 2s
  - expect:
      ScaledObject/worker: gone
      ScaledObject/web: {deleting: true, finalizers: [finalizer.keda.sh]}
