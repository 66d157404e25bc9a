version: 1
description: >-
  A finished Shoot that lingers under someone else's finalizer holds nothing, so the last real
  holder releases the referents (G1, closed).
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - patch:
      object: Shoot/garden-dev/a
      json: [{op: add, path: /metadata/finalizers/-, value: example.com/billing}]
  - delete: Shoot/garden-dev/*
  - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
  - expect:
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
  - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
  - expect:
      Shoot/garden-dev/a: {deleting: true, finalizers: [example.com/billing]}
      Shoot/garden-dev/b: gone
      Secret/garden-dev/dns: {finalizers: []}
      ConfigMap/garden-dev/audit-policy: {finalizers: []}
