version: 1
description: >-
  F07, fixed. Turning conversion off on the CRD lets the namespace finish. Report:
  https://github.com/cert-manager/cert-manager/issues/3135 Workaround:
  https://github.com/kubernetes/kubernetes/issues/71925
setup:
  - manifests/cert-manager.yaml
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: acme.cert-manager.io/v1alpha2, kind: Challenge, metadata: {name: tls, namespace: shop}}
steps:
  - patch: # A webhook that works is the same as none, so this is the moment when its server goes.
      object: crd/challenges.acme.cert-manager.io
      merge:
        spec:
          conversion:
            strategy: Webhook
            webhook:
              conversionReviewVersions: [v1]
              clientConfig: {service: {name: uninstalled, namespace: default}}
  - delete: Namespace/shop
  - expect:
      Namespace/shop:
        matches: {status: {conditions: [{type: NamespaceDeletionContentFailure, status: "True"}]}}
  - patch:
      object: crd/challenges.acme.cert-manager.io
      merge: {spec: {conversion: {strategy: None, webhook: null}}}
  - expect: {Namespace/shop: gone}
    within: 2m # The namespace controller has been backing off.
