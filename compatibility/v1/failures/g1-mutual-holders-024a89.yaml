version: 1
description: A failure of g1-mutual-holders.yaml, found and shrunk by Finale.
snapshot: false
setup: [{apiVersion: v1, kind: Secret, metadata: {name: dns}}]
controllers: [{use: reference-protection, behavior: original}]
steps:
  - apply:
      - apiVersion: core.gardener.cloud/v1beta1
        kind: Shoot
        metadata: {name: a, finalizers: [gardener]}
        spec: {dns: {providers: [{secretName: dns}]}}
      - apiVersion: core.gardener.cloud/v1beta1
        kind: Shoot
        metadata: {name: b, finalizers: [gardener]}
        spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Shoot/default/*
  - hold: {by: reference-protection, verb: patch, object: Shoot/default/a}
  - parallel:
      - removeFinalizer: {name: gardener, object: Shoot/a}
      - - wait: 1s
        - removeFinalizer: {name: gardener, object: Shoot/b}
  - expect: {Secret/dns: {finalizers: []}}
    within: 1s
# To keep this as a known bug, add:
# knownBug: [{check: expect, object: Secret/default/dns}]
