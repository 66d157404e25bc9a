apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: challenges.acme.cert-manager.io}
spec:
  group: acme.cert-manager.io
  names: {kind: Challenge, plural: challenges}
  scope: Namespaced
  versions:
    - name: v1alpha2
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - name: v1
      served: true
      storage: false
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
