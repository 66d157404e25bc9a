version: 1
description: A Secret's last Shoot finishes as a new one refers to it. It must end up protected.
setup: {apiVersion: v1, kind: Secret, metadata: {name: dns}}
controllers: [{use: reference-protection, behavior: original}]
steps:
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a, finalizers: [gardener]}
      spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Shoot/a
  - parallel:
      - [{wait: 3s}, {removeFinalizer: {object: Shoot/a, name: gardener}}]
      - apply:
          apiVersion: core.gardener.cloud/v1beta1
          kind: Shoot
          metadata: {name: b}
          spec: {dns: {providers: [{secretName: dns}]}}
  - expect: {Secret/dns: {finalizers: [gardener.cloud/reference-protection]}}
    within: 1s
