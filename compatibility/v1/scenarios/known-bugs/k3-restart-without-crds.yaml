version: 1
description: K3. The manager crashes once it has deleted the module, and then no longer knows its kinds.
knownBug: {check: expect, object: Keda/default}
setup: ../races/manifests/module.yaml
controllers: [{use: module-removal, behavior: original, with: {manifest: ../races/manifests/module.yaml}}]
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: default}}
  - crash: {by: module-removal, verb: delete, object: ServiceAccount/keda-operator}
    when: after
    for: 3s
  - delete: Keda/default
  - expect: {Keda/default: gone}
    within: 1s
