apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: supportbundles.longhorn.io}
spec:
  group: longhorn.io
  names: {kind: SupportBundle, plural: supportbundles}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
