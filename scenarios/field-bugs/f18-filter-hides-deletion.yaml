version: 1
description: >-
  F18. The controller is woken only by changes to a User's spec. A deletion changes only metadata,
  so the finalizer is never removed. https://github.com/kubermatic/kubermatic/issues/8287
knownBug: {check: expect, object: User/ada}
setup: manifests/kubermatic.yaml
actors:
  - name: user-controller
    watch: User/*
    filter: object.spec != oldObject.spec
    finalizer: example.com/user
steps:
  - apply: {apiVersion: kubermatic.k8c.io/v1, kind: User, metadata: {name: ada}, spec: {admin: false}}
  - expect: {User/ada: {finalizers: [example.com/user]}}
  - delete: User/ada
  - expect: {User/ada: {deleting: true, matches: {metadata: {generation: 2}}}}
  - expect: {User/ada: gone}
    within: 2s
