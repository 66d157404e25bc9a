version: 1
description: >-
  G3. A new Shoot's pass finds the Secret protected just as it is released, and writes nothing.
knownBug: [{check: expect, object: Secret/default/dns}]
setup: [{apiVersion: v1, kind: Secret, metadata: {name: dns}}]
controllers: [{use: reference-protection, behavior: original}]
steps:
  - apply:
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a, finalizers: [gardener]}
      spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Shoot/a
  - hold: {by: steps, verb: create, object: Shoot/default/b}
  - hold: {by: reference-protection, verb: patch, object: Secret/default/dns}
  - parallel:
      - - wait: 3s
        - removeFinalizer: {name: gardener, object: Shoot/a}
      - apply:
          apiVersion: core.gardener.cloud/v1beta1
          kind: Shoot
          metadata: {name: b}
          spec: {dns: {providers: [{secretName: dns}]}}
  - expect: {Secret/dns: {finalizers: [gardener.cloud/reference-protection]}}
    within: 1s
