version: 1
description: >-
  F14. The operator names a KafkaCluster in another namespace as a topic's owner. The garbage
  collector finds no such owner beside the topic, and deletes it.
  https://github.com/banzaicloud/koperator/issues/186
knownBug: {check: lasts-as-long-as-its-cluster, object: KafkaTopic/apps/orders}
setup:
  - manifests/koperator.yaml
  - {apiVersion: v1, kind: Namespace, metadata: {name: apps}}
  - {apiVersion: kafka.banzaicloud.io/v1, kind: KafkaCluster, metadata: {name: kafka}}
actors:
  - name: operator
    watch: KafkaTopic/apps/orders
    with: {clusters: KafkaCluster/kafka}
    steps:
      - patch:
          object: KafkaTopic/apps/orders
          merge:
            metadata:
              ownerReferences:
                - apiVersion: kafka.banzaicloud.io/v1
                  kind: KafkaCluster
                  name: kafka
                  uid: ${clusters[0].metadata.uid}
        allow: NotFound
invariants:
  - name: lasts-as-long-as-its-cluster
    object: KafkaTopic/apps/orders
    with: {clusters: KafkaCluster/kafka}
    cel: object != null || clusters.size() == 0
steps:
  - apply: {apiVersion: kafka.banzaicloud.io/v1, kind: KafkaTopic, metadata: {name: orders, namespace: apps}}
  - expect:
      KafkaCluster/kafka: {deleting: false}
      KafkaTopic/apps/orders: gone
    within: 1m
