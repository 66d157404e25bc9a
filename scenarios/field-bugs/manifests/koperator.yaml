apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kafkaclusters.kafka.banzaicloud.io}
spec:
  group: kafka.banzaicloud.io
  names: {kind: KafkaCluster, plural: kafkaclusters}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kafkatopics.kafka.banzaicloud.io}
spec:
  group: kafka.banzaicloud.io
  names: {kind: KafkaTopic, plural: kafkatopics}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
