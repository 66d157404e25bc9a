version: 1
description: A Shoot is deleted soon after it is created. Its Secret must not stay protected.
setup: {apiVersion: v1, kind: Secret, metadata: {name: dns}}
controllers: [{use: reference-protection, behavior: original}]
invariants:
  - name: shoot-first
    object: Shoot/a
    with: {secrets: Secret/dns}
    # A Shoot with no finalizer goes unnoticed, so it must not leave a protected Secret behind.
    cel: >-
      object != null || has(oldObject.metadata.finalizers)
      || !has(secrets[0].metadata.finalizers)
steps:
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}]}}
    settle: false
  - wait: 1s
    settle: false
  - delete: Shoot/a
  - expect: {Secret/dns: {finalizers: []}}
    within: 1s
