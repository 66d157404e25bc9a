apiVersion: crossplane.io/v1
kind: Composite
metadata: {name: app}
---
apiVersion: crossplane.io/v1
kind: ProviderConfig
metadata:
  name: cloud
  ownerReferences: [{apiVersion: crossplane.io/v1, kind: Composite, name: app, blockOwnerDeletion: true}]
---
apiVersion: crossplane.io/v1
kind: Bucket
metadata:
  name: data
  ownerReferences: [{apiVersion: crossplane.io/v1, kind: Composite, name: app, blockOwnerDeletion: true}]
---
apiVersion: crossplane.io/v1
kind: Usage
metadata:
  name: data
  ownerReferences: [{apiVersion: crossplane.io/v1, kind: Bucket, name: data, blockOwnerDeletion: true}]
