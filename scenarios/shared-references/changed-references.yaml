version: 1
description: >-
  Protection follows the references. One Shoot moves to a new Secret while the other drops all that
  it referred to, and only what is still in use keeps the finalizer.
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - expect:
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
  - parallel:
      - apply: {apiVersion: v1, kind: Secret, metadata: {name: dns-rotated, namespace: garden-dev}}
      - patch:
          object: Shoot/garden-dev/a
          json: [{op: replace, path: /spec/dns/providers/0/secretName, value: dns-rotated}]
      - patch: {object: Shoot/garden-dev/b, merge: {spec: {dns: {providers: []}, kubernetes: null}}}
  - expect:
      Secret/garden-dev/dns: {finalizers: []}
      Secret/garden-dev/dns-rotated: {finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/garden-dev/a: {finalizers: [gardener, gardener.cloud/reference-protection]}
      Shoot/garden-dev/b: {finalizers: [gardener], matches: {spec: {dns: {providers: []}}}}
