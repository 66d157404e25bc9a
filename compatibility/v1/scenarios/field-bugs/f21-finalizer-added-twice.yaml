version: 1
description: >-
  F21. A helper appends its finalizer with a JSON patch that tests nothing. A second reconcile of
  the same old copy appends it again. https://github.com/kube-rs/kube/issues/964
knownBug: {check: expect, object: Pod/default/web}
actors:
  - {name: first, watch: Pod/web, finalizer: example.com/first}
  - name: second
    watch: Pod/web
    when: has(object.metadata.finalizers) && !('example.com/second' in object.metadata.finalizers)
    steps:
      - patch:
          object: Pod/web
          json:
            - {op: add, path: /metadata/finalizers/-, value: example.com/second}
steps:
  - lag: {by: second, object: Pod/web, nth: 3} # It does not yet see its own write.
    name: stale
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}]}}
  - expect: {Pod/web: {finalizers: [example.com/first, example.com/second]}}
  - resync: second # The second reconcile.
  - release: stale
  - expect: {Pod/web: {finalizers: [example.com/first, example.com/second]}}
    within: 2s
