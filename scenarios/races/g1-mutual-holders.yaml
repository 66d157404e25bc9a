version: 1
description: Two Shoots that share a Secret finish one soon after the other. It must be released.
setup: {apiVersion: v1, kind: Secret, metadata: {name: dns}}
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
  - parallel:
      - removeFinalizer: {object: Shoot/a, name: gardener}
      - - wait: 1s
        - removeFinalizer: {object: Shoot/b, name: gardener}
  - expect: {Secret/dns: {finalizers: []}}
    within: 1s
