version: 1
description: >-
  F24, fixed. The operator first looks for the pool, and has nothing to do if it is missing. Report:
  https://github.com/rook/rook/issues/16328 Fix: https://github.com/rook/rook/pull/16329
setup:
  - manifests/rook.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: ceph-pool}, data: {images: "0"}}
actors:
  - name: operator
    watch: CephBlockPool/fast
    with: {pools: ConfigMap/ceph-pool}
    finalizer: example.com/pool
    cleanup:
      - expect: {ConfigMap/ceph-pool: {matches: {data: {images: "0"}}}}
        if: pools.size() > 0
      - {delete: ConfigMap/ceph-pool, allow: NotFound}
steps:
  - apply: {apiVersion: ceph.rook.io/v1, kind: CephBlockPool, metadata: {name: fast}}
  - delete: ConfigMap/ceph-pool
  - delete: CephBlockPool/fast
  - expect: {CephBlockPool/fast: gone}
