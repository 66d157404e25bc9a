# yaml-language-server: $schema=finale.schema.json
version: 1
description: A finalizer blocks its namespace until someone removes it.
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: demo}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings, namespace: demo, finalizers: [example.com/backup]}
  - delete: Namespace/demo
  - expect:
      ConfigMap/demo/settings: {deleting: true, finalizers: [example.com/backup]}
  # Remove this step to see a failure, and the chain that holds the namespace.
  - removeFinalizer: {object: ConfigMap/demo/settings, name: example.com/backup}
  - expect:
      Namespace/demo: gone
