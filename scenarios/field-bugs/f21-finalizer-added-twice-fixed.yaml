version: 1
description: >-
  F21, fixed. The patch first tests that the list is as it was read, so the second one is refused.
  Report: https://github.com/kube-rs/kube/issues/964 Fix: https://github.com/kube-rs/kube/pull/965
actors:
  - {name: first, watch: Pod/web, finalizer: example.com/first}
  - name: second
    watch: Pod/web
    when: has(object.metadata.finalizers) && !('example.com/second' in object.metadata.finalizers)
    steps:
      - patch:
          object: Pod/web
          json:
            - {op: test, path: /metadata/finalizers, value: "${{ object.metadata.finalizers }}"}
            - {op: add, path: /metadata/finalizers/-, value: example.com/second}
steps:
  - lag: {by: second, object: Pod/web, nth: 3} # It does not yet see its own write.
    name: stale
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}]}}
  - expect: {Pod/web: {finalizers: [example.com/first, example.com/second]}}
  - resync: second # The second reconcile.
  - release: stale
  - expect: {Pod/web: {finalizers: [example.com/first, example.com/second]}}
