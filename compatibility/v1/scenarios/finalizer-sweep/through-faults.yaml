version: 1
description: The sweep gets past a dropped watch, an expired one, errors and a crash.
controllers:
  - use: finalizer-sweep
steps:
  - drop: {by: finalizer-sweep, object: UserProjectBinding/*}
  - expire: {by: finalizer-sweep, object: UserProjectBinding/*, nth: 2}
  - fail: {by: finalizer-sweep, object: UserProjectBinding/alice}
    code: 503
    times: 3
  - fail: {by: finalizer-sweep, object: UserProjectBinding/bob}
    when: after
  - crash: {by: finalizer-sweep, object: UserProjectBinding/alice, nth: 4}
  - apply: manifests/bindings.yaml
  - expect:
      UserProjectBinding/alice: {finalizers: []}
      UserProjectBinding/bob: {finalizers: []}
      UserProjectBinding/carol: {finalizers: [example.com/audit, example.com/rbac]}
