version: 1
description: A Secret's only Shoot comes and goes. The Secret must be released.
setup: {apiVersion: v1, kind: Secret, metadata: {name: dns}}
controllers: [{use: reference-protection, behavior: original}]
steps:
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Shoot/a
  - expect: {Secret/dns: {finalizers: []}}
    within: 1s
