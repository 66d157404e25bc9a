version: 1
description: >-
  A list with resourceVersion=0 may come from a server that is behind. An operator that restarts
  against one sees a past owner as deleting, and cleans up after its successor.
knownBug: {check: only-for-a-deleting-owner, object: Secret/disk}
actors:
  - name: operator
    watch: ConfigMap/database
    finalizer: example.com/disk
    cleanup: [{delete: Secret/disk, allow: NotFound}]
invariants:
  - name: only-for-a-deleting-owner
    object: Secret/disk
    with: {owners: ConfigMap/database}
    cel: object != null || owners.all(owner, has(owner.metadata.deletionTimestamp))
steps:
  - apply: &database
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: database}}
      - {apiVersion: v1, kind: Secret, metadata: {name: disk}}
  - stop: operator
  - delete: ConfigMap/database
  - replay: {by: operator, object: ConfigMap/database, nth: 2}
  - start: operator
  - apply: *database
  - stop: operator
  - start: operator
