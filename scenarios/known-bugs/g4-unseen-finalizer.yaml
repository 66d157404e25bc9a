version: 1
description: >-
  G4. The cache has yet to show the Secret's finalizer when its Shoot goes, so it leaks.
knownBug: [{check: expect, object: Secret/default/dns}]
setup: [{apiVersion: v1, kind: Secret, metadata: {name: dns}}]
controllers: [{use: reference-protection, behavior: original}]
steps:
  - lag: {by: reference-protection, object: Secret/default/dns}
    name: stale-secret-2
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Shoot/a
  - release: stale-secret-2
  - expect: {Secret/dns: {finalizers: []}}
    within: 1s
