version: 1
description: >-
  The original sweep removes the same finalizer, but also sorts the remaining ones and drops their
  duplicates.
controllers:
  - use: finalizer-sweep
    behavior: original
steps:
  - apply: manifests/bindings.yaml
  - delete: UserProjectBinding/bob
  - patch:
      object: UserProjectBinding/alice
      merge: {metadata: {finalizers: [example.com/rbac, kubermatic.k8c.io/mla, example.com/rbac]}}
  - expect:
      UserProjectBinding/alice: {deleting: false, finalizers: [example.com/rbac]}
      UserProjectBinding/bob: gone
      UserProjectBinding/carol:
        cel: object.metadata.finalizers == ["example.com/audit", "example.com/rbac"]
