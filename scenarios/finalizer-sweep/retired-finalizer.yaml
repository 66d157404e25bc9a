version: 1
description: >-
  The retired finalizer leaves every binding, whether or not it is being deleted. Other finalizers
  stay, in their order.
controllers:
  - use: finalizer-sweep
steps:
  - apply: manifests/bindings.yaml
    settle: false
  - delete: UserProjectBinding/bob
  - expect:
      UserProjectBinding/alice: {deleting: false, finalizers: []}
      UserProjectBinding/bob: gone
      UserProjectBinding/carol:
        cel: object.metadata.finalizers == ["example.com/rbac", "example.com/audit"]
