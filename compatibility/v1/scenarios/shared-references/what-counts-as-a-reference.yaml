version: 1
description: >-
  A reference protects an object of its own kind in the Shoot's own namespace, unless that is a
  Secret with a Gardener role. A Shoot that protects nothing gets no finalizer.
controllers:
  - use: reference-protection
steps:
  - apply: [manifests/project.yaml, manifests/assorted-references.yaml]
  - expect:
      Shoot/garden-dev/* where holds=something:
        count: 3
        finalizers: [gardener.cloud/reference-protection]
      Shoot/garden-dev/* where holds!=something: {count: 3, finalizers: []}
      Secret/garden-dev/dns: {finalizers: [gardener.cloud/reference-protection]}
      Secret/garden-dev/registry: {finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/audit-policy: {finalizers: [gardener.cloud/reference-protection]}
      ConfigMap/garden-dev/mirrors: {finalizers: [gardener.cloud/reference-protection]}
      Secret/garden-dev/default-domain: {finalizers: []}
      ConfigMap/garden-dev/dns: {finalizers: []}
      ConfigMap/default/audit-policy: {finalizers: []}
