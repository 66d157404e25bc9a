version: 1
description: >-
  Deleting a CRD deletes its instances and refuses new ones. The CRD itself waits for as long as a
  finalizer holds any of them.
setup: [manifests/kyma-system.yaml, manifests/module.yaml]
steps:
  - apply: manifests/scaled-objects.yaml
  - delete: crd/scaledobjects.keda.sh
  - expect:
      ScaledObject/worker: gone
      ScaledObject/web: {deleting: true}
      crd/scaledobjects.keda.sh: {finalizers: [customresourcecleanup.apiextensions.k8s.io]}
  - apply:
      apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {name: late, namespace: default}
    refused: [Forbidden, 405] # Kubernetes 1.33 answers 405.
  - removeFinalizer: {object: ScaledObject/web, name: finalizer.keda.sh}
  - expect:
      crd/scaledobjects.keda.sh: gone
      ScaledObject/web: gone
      ScaledObject/late: absent
