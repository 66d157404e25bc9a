apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: infinispans.infinispan.org}
spec:
  group: infinispan.org
  names: {kind: Infinispan, plural: infinispans}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
