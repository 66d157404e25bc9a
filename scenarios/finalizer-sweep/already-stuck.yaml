version: 1
description: Bindings that hung while the sweep was not running are released when it starts.
controllers:
  - use: finalizer-sweep
steps:
  - stop: finalizer-sweep
  - apply: manifests/bindings.yaml
  - delete: userprojectbindings/*
  - expect:
      UserProjectBinding/*:
        count: 3
        deleting: true
        matches: {metadata: {finalizers: [kubermatic.k8c.io/mla]}}
  - start: finalizer-sweep
  - expect:
      UserProjectBinding/alice: gone
      UserProjectBinding/bob: gone
      UserProjectBinding/carol: {deleting: true, finalizers: [example.com/audit, example.com/rbac]}
