version: 1
description: >-
  F14, fixed. The operator ties the topic to its cluster with a label, which the garbage collector
  ignores. https://github.com/banzaicloud/koperator/issues/186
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
              labels: {cluster: "${clusters[0].metadata.name}"}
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
      KafkaTopic/apps/orders: {deleting: false, matches: {metadata: {labels: {cluster: kafka}}}}
