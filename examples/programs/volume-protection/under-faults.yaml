version: 1
description: client-go gets over an expired watch, a server error and a crash, and releases the claim.
controllers:
  - name: protection
    command:
      - kube-controller-manager
      - --kubeconfig=${kubeconfig}
      - --controllers=persistentvolumeclaim-protection-controller,persistentvolume-protection-controller
      - --leader-elect=false
      - --secure-port=0
    finalizers: [kubernetes.io/pvc-protection, kubernetes.io/pv-protection]
steps:
  - apply: manifests
  - expect:
      PersistentVolumeClaim/data: {finalizers: [kubernetes.io/pvc-protection]}
      PersistentVolume/disk: {finalizers: [kubernetes.io/pv-protection]}
  - expire: {by: protection, object: PersistentVolumeClaim/data}
  - delete: PersistentVolumeClaim/data
  - fail: {by: protection, verb: update, object: PersistentVolumeClaim/data}
  - crash: {by: protection, verb: update, object: PersistentVolumeClaim/data, nth: 2}
  - delete: Pod/db
  - expect:
      PersistentVolumeClaim/data: gone
