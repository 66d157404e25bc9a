version: 1
description: >-
  F07. A Challenge is stored in an old version, and the webhook that converts it has been
  uninstalled. The namespace controller cannot read it, so the namespace stays.
  https://github.com/cert-manager/cert-manager/issues/3135
knownBug: {check: expect, object: Namespace/shop}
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
  - expect: {Namespace/shop: gone}
    within: 2s
