version: 1
description: >-
  F20. Two operators share their framework's default finalizer name. One needs it and adds it, the
  other does not and removes it, and the writes never stop. https://github.com/nolar/kopf/issues/664
knownBug: {check: settles, object: Widget/default/a}
snapshot: false # The finalizer is there or not by chance.
settle: {limit: 8s}
setup: manifests/widget.yaml
actors:
  - name: with-delete-handler
    watch: Widget/a
    finalizer: example.com/default
  - name: observer
    watch: Widget/a
    when: has(object.metadata.finalizers) && 'example.com/default' in object.metadata.finalizers
    steps:
      - removeFinalizer: {object: Widget/a, name: example.com/default}
        allow: NoFinalizer
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}
