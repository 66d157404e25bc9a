version: 1
description: >-
  The original counts a finished Shoot as a holder for as long as it is listed. Each Shoot leaves
  the referents to the other, and their finalizer outlives both (G1).
controllers:
  - use: reference-protection
    behavior: original
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - patch:
      object: Shoot/garden-dev/a
      json: [{op: add, path: /metadata/finalizers/-, value: example.com/billing}]
  - delete: Shoot/garden-dev/*
  - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
  - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
  - removeFinalizer: {object: Shoot/garden-dev/a, name: example.com/billing}
  - expect:
      Shoot/garden-dev/*: gone
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
