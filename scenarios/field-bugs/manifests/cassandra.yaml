apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cassandradatacenters.cassandra.example.com}
spec:
  group: cassandra.example.com
  names: {kind: CassandraDatacenter, plural: cassandradatacenters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cassandraclusters.cassandra.example.com}
spec:
  group: cassandra.example.com
  names: {kind: CassandraCluster, plural: cassandraclusters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
