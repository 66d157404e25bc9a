version: 1
description: A protected Secret that later gains a Gardener role is released (G5, closed).
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/two-shoots.yaml]
  - expect:
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
  - patch:
      object: Secret/garden-dev/dns
      merge: {metadata: {labels: {gardener.cloud/role: default-domain}}}
  - expect:
      Secret/garden-dev/dns: {finalizers: []}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
      Shoot/garden-dev/*: {count: 2, finalizers: [gardener, gardener.cloud/reference-protection]}
