version: 1
description: >-
  G2. The Secret is protected, and the Shoot goes before it is. The Secret's finalizer leaks.
knownBug: [{check: shoot-first, object: Shoot/default/a}]
setup: [{apiVersion: v1, kind: Secret, metadata: {name: dns}}]
controllers: [{use: reference-protection, behavior: original}]
invariants:
  - name: shoot-first
    object: Shoot/a
    with: {secrets: Secret/dns}
    cel: >-
      object != null || has(oldObject.metadata.finalizers) ||
      !has(secrets[0].metadata.finalizers)
steps:
  - hold: {by: reference-protection, verb: patch, object: Shoot/default/a}
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}]}}
    settle: false
  - wait: 1s
    settle: false
  - delete: Shoot/a
