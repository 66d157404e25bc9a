version: 1
description: >-
  F18, fixed. With no filter, the deletion wakes the controller. Report:
  https://github.com/kubermatic/kubermatic/issues/8287 Fix:
  https://github.com/kubermatic/kubermatic/pull/8288
setup: manifests/kubermatic.yaml
actors:
  - name: user-controller
    watch: User/*
    finalizer: example.com/user
steps:
  - apply: {apiVersion: kubermatic.k8c.io/v1, kind: User, metadata: {name: ada}, spec: {admin: false}}
  - expect: {User/ada: {finalizers: [example.com/user]}}
  - delete: User/ada
  - expect: {User/ada: gone}
