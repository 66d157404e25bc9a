version: 1
description: >-
  A Secret that is already deleting cannot be protected, so it is lost although Shoots refer to it
  (G3, open). They get a warning, and everything else is protected as usual (G6, closed).
controllers:
  - use: reference-protection
steps:
  - apply:
      - manifests/project.yaml
      - apiVersion: v1
        kind: Secret
        metadata: {name: dns, namespace: garden-dev, finalizers: [example.com/vault]}
  - delete: Secret/garden-dev/dns
  - apply: manifests/two-shoots.yaml
  - expect:
      Secret/garden-dev/dns: {deleting: true, finalizers: [example.com/vault]}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/garden-dev/*:
        count: 2
        finalizers: [gardener, gardener.cloud/reference-protection]
        events: [{reason: UnprotectableReference, type: Warning, message: garden-dev/dns}]
  - removeFinalizer: {object: Secret/garden-dev/dns, name: example.com/vault}
  - expect:
      Secret/garden-dev/dns: gone
