version: 1
description: >-
  F15. After a restart the operator is given an old list, in which a datacenter's predecessor is
  still deleting. It cleans up by name, and deletes the new one's volume claim.
  https://github.com/k8ssandra/cass-operator/issues/118
knownBug: {check: live-data-is-kept, object: PersistentVolumeClaim/default/data}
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
          metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    cleanup:
      - delete: PersistentVolumeClaim/data
        allow: NotFound
        if: claims.size() > 0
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
