version: 1
description: >-
  F17. The operator shrinks a StatefulSet and crashes before it records that. It then waits for an
  answer from a Pod that has gone, and never deletes the volume claim.
  https://github.com/Orange-OpenSource/casskop/issues/370
knownBug: {check: expect, object: PersistentVolumeClaim/default/data-db-1}
setup: [manifests/cassandra.yaml, manifests/cassandra-ring.yaml]
actors:
  - name: operator
    watch: CassandraCluster/db
    when: object.spec.nodes < object.status.nodes
    steps:
      - if: object.status.phase == 'Running'
        expect: {Pod/db-1: present} # It asks the node to leave the ring.
      - if: object.status.phase == 'Running'
        patch: {object: StatefulSet/db, merge: {spec: {replicas: 1}}}
      - patch: {object: CassandraCluster/db, merge: {status: {phase: Finalizing}}}
      - expect: {Pod/db-1: gone}
      - {delete: PersistentVolumeClaim/data-db-1, allow: NotFound}
      - patch: {object: CassandraCluster/db, merge: {status: {phase: Running, nodes: 1}}}
  - name: statefulset-controller
    watch: StatefulSet/db
    when: object.spec.replicas == 1
    steps: [{delete: Pod/db-1, allow: NotFound}]
steps:
  - crash: {by: operator, verb: patch, object: StatefulSet/db}
    when: after
  - hold: {by: operator, verb: list, object: CassandraCluster/db} # The Pod goes before it is back.
  - patch: {object: CassandraCluster/db, merge: {spec: {nodes: 1}}}
  - expect:
      Pod/db-1: gone
      CassandraCluster/db: {matches: {status: {phase: Running, nodes: 2}}}
  - expect: {PersistentVolumeClaim/data-db-1: gone}
    within: 2s
