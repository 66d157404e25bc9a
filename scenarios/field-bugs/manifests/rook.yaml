apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cephblockpools.ceph.rook.io}
spec:
  group: ceph.rook.io
  names: {kind: CephBlockPool, plural: cephblockpools}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
