version: 1
description: >-
  F05, fixed. Deleting the leftover APIService lets the namespace finish. Report:
  https://github.com/kubernetes/kubernetes/issues/104272 Workaround:
  https://github.com/kubernetes/kubernetes/issues/60807
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
      - apiVersion: apiregistration.k8s.io/v1
        kind: APIService
        metadata: {name: v1beta1.webhook.cert-manager.io}
        spec:
          group: webhook.cert-manager.io
          version: v1beta1
          groupPriorityMinimum: 100
          versionPriority: 100
          service: {name: uninstalled, namespace: default}
  - expect:
      APIService/v1beta1.webhook.cert-manager.io:
        matches: {status: {conditions: [{type: Available, status: "False"}]}}
  - delete: Namespace/shop
  - expect:
      ConfigMap/shop/settings: gone
      Namespace/shop:
        matches:
          spec: {finalizers: [kubernetes]}
          status: {conditions: [{type: NamespaceDeletionDiscoveryFailure, status: "True"}]}
  - delete: APIService/v1beta1.webhook.cert-manager.io
  - expect: {Namespace/shop: gone}
    within: 2m # The namespace controller has been backing off.
