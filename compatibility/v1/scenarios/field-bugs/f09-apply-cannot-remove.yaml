version: 1
description: >-
  F09. An upgraded operator drops its finalizer by server-side apply. The entry belongs to the old
  version's write, so the apply succeeds and removes nothing.
  https://github.com/operator-framework/java-operator-sdk/issues/1692
knownBug: {check: expect, object: Widget/default/a}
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
      - patch: {object: Widget/a, apply: {metadata: {finalizers: []}}}
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}
  - stop: old-version
  - delete: Widget/a
  - expect:
      ConfigMap/external: gone
      Widget/a:
        finalizers: [example.com/cleanup]
        matches: {metadata: {managedFields: [{manager: old-version, operation: Update}]}}
  - expect: {Widget/a: gone}
    within: 2s
