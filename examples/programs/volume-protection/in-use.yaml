version: 1
description: A claim stays while a Pod mounts it, and a volume while it is bound.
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
  - parallel: [{delete: PersistentVolumeClaim/data}, {delete: PersistentVolume/disk}]
  - expect:
      PersistentVolumeClaim/data: {deleting: true}
  - delete: Pod/db
  - expect:
      PersistentVolumeClaim/data: gone
      PersistentVolume/disk: {deleting: true, finalizers: [kubernetes.io/pv-protection]}
