version: 1
description: >-
  F15, fixed. The cleanup deletes only a claim that is labelled with the deleting datacenter's uid.
  Report: https://github.com/k8ssandra/cass-operator/issues/118 Proposed fix:
  https://github.com/k8ssandra/cass-operator/pull/122
setup: manifests/cassandra.yaml
actors:
  - name: operator
    watch: CassandraDatacenter/dc1
    with: {claims: PersistentVolumeClaim/data}
    finalizer: example.com/volumes
    steps:
      - apply:
          apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: data, labels: {owner: "${object.metadata.uid}"}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    cleanup:
      - delete: PersistentVolumeClaim/data
        allow: NotFound
        if: claims.exists(claim, claim.metadata.labels.owner == object.metadata.uid)
invariants:
  - name: live-data-is-kept
    object: PersistentVolumeClaim/data
    with: {owners: CassandraDatacenter/dc1}
    cel: object != null || owners.all(owner, has(owner.metadata.deletionTimestamp))
steps:
  - apply: &dc1 {apiVersion: cassandra.example.com/v1, kind: CassandraDatacenter, metadata: {name: dc1}}
  - hold: {by: operator, verb: patch, object: CassandraDatacenter/dc1}
    name: deleting
  - delete: CassandraDatacenter/dc1
  - replay: {by: operator, object: CassandraDatacenter/dc1} # The lagging server stops here.
  - release: deleting
  - apply: *dc1
  - stop: operator
  - lag: {by: operator, object: CassandraDatacenter/dc1}
  - start: operator
  - expect: {CassandraDatacenter/dc1: {deleting: false}, PersistentVolumeClaim/data: present}
