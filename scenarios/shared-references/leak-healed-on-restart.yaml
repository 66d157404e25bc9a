version: 1
description: >-
  While the controller is down, someone forces the Shoots away by clearing their finalizers. On its
  return it releases the referents, although no Shoot is left to point at them.
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - stop: reference-protection
  - parallel:
      - delete: Secret/garden-dev/dns
      - - delete: Shoot/garden-dev/*
        - patch: {object: Shoot/garden-dev/*, merge: {metadata: {finalizers: null}}}
  - expect:
      Shoot/garden-dev/*: gone
      Secret/garden-dev/dns: {deleting: true, finalizers: [gardener.cloud/reference-protection]}
  - start: reference-protection
  - expect:
      Secret/garden-dev/dns: gone
      ConfigMap/garden-dev/audit-policy: {finalizers: []}
