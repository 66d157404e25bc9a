version: 1
description: K6. The cache has yet to show that one Keda serves the module, so a second serves it too.
knownBug: {check: expect, object: Keda/b}
controllers: [{use: module-removal, behavior: original, with: {manifest: ../races/manifests/module.yaml}}]
steps:
  - hold: {by: module-removal, verb: update, object: Keda/a, subresource: status}
  - lag: {by: module-removal, object: Keda/a, nth: 2}
  - apply:
      - {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: a}}
      - {apiVersion: operator.kyma-project.io/v1alpha1, kind: Keda, metadata: {name: b}}
  - expect:
      Keda/a: {matches: {status: {served: "True"}}}
      Keda/b: {matches: {status: {served: "False"}}}
    within: 1s
