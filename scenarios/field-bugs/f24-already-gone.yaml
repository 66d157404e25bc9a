version: 1
description: >-
  F24. The operator checks that a pool is empty before it deletes it. The pool was removed by other
  means, so the check fails for ever. https://github.com/rook/rook/issues/16328
knownBug: {check: expect, object: CephBlockPool/default/fast}
setup:
  - manifests/rook.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: ceph-pool}, data: {images: "0"}}
actors:
  - name: operator
    watch: CephBlockPool/fast
    finalizer: example.com/pool
    cleanup:
      - expect: {ConfigMap/ceph-pool: {matches: {data: {images: "0"}}}}
      - {delete: ConfigMap/ceph-pool, allow: NotFound}
steps:
  - apply: {apiVersion: ceph.rook.io/v1, kind: CephBlockPool, metadata: {name: fast}}
  - delete: ConfigMap/ceph-pool
  - delete: CephBlockPool/fast
  - expect: {CephBlockPool/fast: {deleting: true, finalizers: [example.com/pool]}}
  - expect: {CephBlockPool/fast: gone}
    within: 2s
