version: 1
description: >-
  Deleting the namespace deletes Shoots and referents at once. The referents last through the
  teardown, the Shoots finish together, and nothing leaks to hang the namespace (G1, closed).
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - delete: Namespace/garden-dev
  - expect:
      Shoot/garden-dev/*: {count: 2, deleting: true}
      Secret/garden-dev/dns: {deleting: true, finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {deleting: true}
  - parallel:
      - removeFinalizer: {object: Shoot/garden-dev/a, name: gardener}
      - removeFinalizer: {object: Shoot/garden-dev/b, name: gardener}
  - expect:
      Secret/garden-dev/dns: gone
      ConfigMap/garden-dev/audit-policy: gone
      Namespace/garden-dev: gone
