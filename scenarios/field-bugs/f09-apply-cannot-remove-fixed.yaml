version: 1
description: >-
  F09, fixed. The upgraded operator removes the entry with an ordinary patch, as the maintainers
  proposed. https://github.com/operator-framework/java-operator-sdk/issues/1692
setup: manifests/widget.yaml
actors:
  - name: old-version
    watch: Widget/a
    finalizer: example.com/cleanup
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: external}}}]
  - name: new-version
    watch: Widget/a
    when: has(object.metadata.deletionTimestamp)
    steps:
      - {delete: ConfigMap/external, allow: NotFound}
      - removeFinalizer: {object: Widget/a, name: example.com/cleanup}
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}
  - stop: old-version
  - delete: Widget/a
  - expect:
      ConfigMap/external: gone
      Widget/a: gone
