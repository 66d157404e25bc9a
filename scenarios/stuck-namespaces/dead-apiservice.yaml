version: 1
description: >-
  An APIService whose Service has gone blocks the deletion of an unrelated namespace, even once that
  namespace is empty. Deleting the APIService frees it.
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}}
      - apiVersion: apiregistration.k8s.io/v1
        kind: APIService
        metadata: {name: v1beta1.metrics.example.com}
        spec:
          group: metrics.example.com
          version: v1beta1
          groupPriorityMinimum: 100
          versionPriority: 100
          service: {name: uninstalled, namespace: default}
  - expect:
      APIService/v1beta1.metrics.example.com:
        matches: {status: {conditions: [{type: Available, status: "False"}]}}
  - delete: Namespace/shop
  - expect:
      ConfigMap/shop/settings: gone
      Namespace/shop:
        deleting: true
        matches: {status: {conditions: [{type: NamespaceDeletionDiscoveryFailure, status: "True"}]}}
  - delete: APIService/v1beta1.metrics.example.com
  - expect:
      Namespace/shop: gone
    within: 2m # The namespace controller has been backing off.
