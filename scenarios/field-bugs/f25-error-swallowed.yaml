version: 1
description: >-
  F25. The remote API refuses to delete a monitor. The operator treats that as success and releases
  its finalizer, so nothing tries again and the monitor leaks.
  https://github.com/DataDog/datadog-operator/pull/2919
knownBug: {check: expect, object: ConfigMap/default/remote-monitor}
setup: manifests/datadog.yaml
actors:
  - name: operator
    watch: DatadogMonitor/latency
    finalizer: example.com/monitor
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: remote-monitor}}}]
    cleanup:
      - delete: ConfigMap/remote-monitor
        allow: [NotFound, 400]
steps:
  - apply: {apiVersion: datadoghq.com/v1, kind: DatadogMonitor, metadata: {name: latency}}
  - fail: {by: operator, verb: delete, object: ConfigMap/remote-monitor}
    code: 400
    name: still-referenced
  - delete: DatadogMonitor/latency
  - expect: {DatadogMonitor/latency: gone}
  - release: still-referenced
  - expect: {DatadogMonitor/latency: gone, ConfigMap/remote-monitor: gone}
    within: 2s
