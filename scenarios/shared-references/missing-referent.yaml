version: 1
description: >-
  A missing Secret does not keep a Shoot or its other referents from being protected (G2, closed),
  and is protected itself as soon as it exists.
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/shoot-with-missing-secret.yaml]
  - expect:
      Secret/garden-dev/late: absent
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/garden-dev/early: {finalizers: [gardener.cloud/reference-protection]}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: late, namespace: garden-dev}}
  - expect:
      Secret/garden-dev/late: {finalizers: [gardener.cloud/reference-protection]}
  - delete: Shoot/garden-dev/early
  - expect:
      Shoot/garden-dev/early: gone
      Secret/garden-dev/*: {count: 2, finalizers: []}
