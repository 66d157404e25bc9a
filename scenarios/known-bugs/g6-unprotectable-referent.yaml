version: 1
description: >-
  G6. One referent is already deleting, so every pass fails, and the Shoot that keeps the other
  protected never gets its own finalizer.
knownBug: {check: expect, object: Shoot/a}
setup:
  - {apiVersion: v1, kind: Secret, metadata: {name: dns}}
  - {apiVersion: v1, kind: Secret, metadata: {name: old, finalizers: [example.com/vault]}}
controllers: [{use: reference-protection, behavior: original}]
steps:
  - delete: Secret/old
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}, {secretName: old}]}}
  - expect:
      Secret/dns: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/a: {finalizers: [gardener.cloud/reference-protection]}
    within: 1s
