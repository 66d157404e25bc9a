version: 1
description: >-
  F20, fixed. The operator that needs a finalizer gives it a name of its own, and the writes stop.
  https://github.com/nolar/kopf/issues/664
settle: {limit: 8s}
setup: manifests/widget.yaml
actors:
  - name: with-delete-handler
    watch: Widget/a
    finalizer: example.com/delete-handler
  - name: observer
    watch: Widget/a
    when: has(object.metadata.finalizers) && 'example.com/default' in object.metadata.finalizers
    steps:
      - removeFinalizer: {object: Widget/a, name: example.com/default}
        allow: NoFinalizer
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}
  - expect: {Widget/a: {finalizers: [example.com/delete-handler]}}
