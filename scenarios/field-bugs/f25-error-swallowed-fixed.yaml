version: 1
description: >-
  F25, fixed. The refusal keeps the finalizer in place, and the operator retries until the monitor
  has gone. Report and fix: https://github.com/DataDog/datadog-operator/pull/2919
setup: manifests/datadog.yaml
actors:
  - name: operator
    watch: DatadogMonitor/latency
    finalizer: example.com/monitor
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: remote-monitor}}}]
    cleanup:
      - delete: ConfigMap/remote-monitor
        allow: NotFound
steps:
  - apply: {apiVersion: datadoghq.com/v1, kind: DatadogMonitor, metadata: {name: latency}}
  - fail: {by: operator, verb: delete, object: ConfigMap/remote-monitor}
    code: 400
    name: still-referenced
  - delete: DatadogMonitor/latency
  - expect: {DatadogMonitor/latency: {deleting: true}}
  - release: still-referenced
  - expect: {DatadogMonitor/latency: gone, ConfigMap/remote-monitor: gone}
