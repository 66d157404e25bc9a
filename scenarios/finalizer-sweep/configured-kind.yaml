version: 1
description: >-
  Two sweeps race over one ConfigMap, each for its own finalizer, and leave the rest as it was,
  duplicates included. A Secret that uses the same finalizers keeps them.
controllers:
  - use: finalizer-sweep
    name: sweep-backup
    with: {kind: configmaps, finalizer: example.com/backup}
  - use: finalizer-sweep
    name: sweep-metrics
    with: {kind: cm, finalizer: example.com/metrics}
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings, namespace: default}
      - apiVersion: v1
        kind: Secret
        metadata:
          name: token
          namespace: default
          finalizers: [example.com/backup, example.com/metrics]
  - patch:
      object: ConfigMap/settings
      merge:
        metadata:
          finalizers:
            - example.com/backup
            - example.com/audit
            - example.com/metrics
            - example.com/audit
  - expect:
      ConfigMap/settings: {finalizers: [example.com/audit, example.com/audit]}
      Secret/token: {finalizers: [example.com/backup, example.com/metrics]}
