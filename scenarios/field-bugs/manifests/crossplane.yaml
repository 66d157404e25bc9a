apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: composites.crossplane.io}
spec:
  group: crossplane.io
  names: {kind: Composite, plural: composites}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: providerconfigs.crossplane.io}
spec:
  group: crossplane.io
  names: {kind: ProviderConfig, plural: providerconfigs}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.crossplane.io}
spec:
  group: crossplane.io
  names: {kind: Bucket, plural: buckets}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: usages.crossplane.io}
spec:
  group: crossplane.io
  names: {kind: Usage, plural: usages}
  scope: Cluster
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
