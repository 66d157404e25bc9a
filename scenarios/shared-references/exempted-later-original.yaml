version: 1
description: >-
  The original never looks again at a protected Secret that gains a Gardener role, so its finalizer
  outlives every Shoot and blocks its deletion (G5).
controllers:
  - use: reference-protection
    behavior: original
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - expect:
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
  - patch:
      object: Secret/garden-dev/dns
      merge: {metadata: {labels: {gardener.cloud/role: default-domain}}}
  - parallel:
      - delete: Secret/garden-dev/dns
      - delete: Shoot/garden-dev/*
  - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
  - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
  - expect:
      Shoot/garden-dev/*: gone
      ConfigMap/garden-dev/audit-policy: {finalizers: []}
      Secret/garden-dev/dns: {deleting: true, finalizers: [gardener.cloud/reference-protection]}
