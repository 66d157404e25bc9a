version: 1
description: >-
  The original protects one Secret, fails on a missing one, and never gets as far as the Shoot. The
  Shoot can then vanish unnoticed, and the finalizer on the first Secret leaks (G2).
controllers:
  - use: reference-protection
    behavior: original
steps:
  - apply: [manifests/project.yaml, manifests/shoot-with-missing-secret.yaml]
  - expect:
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/garden-dev/early: {finalizers: []}
  - delete: Shoot/garden-dev/early
  - expect:
      Shoot/garden-dev/early: gone
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
