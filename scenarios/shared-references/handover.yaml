version: 1
description: >-
  The last holders of a Secret finish just as a new Shoot refers to it. It may be released for a
  moment, but it ends up protected (G3, narrowed).
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - delete: Shoot/garden-dev/*
  - parallel:
      - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
      - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
      - apply:
          apiVersion: core.gardener.cloud/v1beta1
          kind: Shoot
          metadata: {name: successor, namespace: garden-dev}
          spec: {dns: {providers: [{secretName: dns}]}}
  - expect:
      Shoot/garden-dev/*: {count: 1}
      Shoot/garden-dev/successor: {finalizers: [gardener.cloud/reference-protection]}
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {finalizers: []}
