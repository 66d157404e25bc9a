version: 1
description: >-
  Shared referents stay protected until the last Shoot that needs them has finished its teardown.
  Only then does a deleted Secret go.
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - parallel:
      - delete: Secret/garden-dev/dns
      - delete: Shoot/garden-dev/*
  - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
  - expect:
      Shoot/garden-dev/a: gone
      Shoot/garden-dev/b: {finalizers: [gardener, gardener.cloud/reference-protection]}
      Secret/garden-dev/dns: {deleting: true, finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
  - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
  - expect:
      Shoot/garden-dev/b: gone
      Secret/garden-dev/dns: gone
      ConfigMap/garden-dev/audit-policy: {deleting: false, finalizers: []}
