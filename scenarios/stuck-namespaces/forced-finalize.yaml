version: 1
description: >-
  Forcing a stuck namespace away through /finalize strands what held it. The object can be read but
  not written, until a namespace of the same name exists again.
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: held, namespace: shop, finalizers: [example.com/hold]}
  - delete: ns/shop
  - expect:
      ns/shop: {deleting: true, matches: {spec: {finalizers: [kubernetes]}}}
      ConfigMap/shop/held: {deleting: true}
  - patch: {object: ns/shop, subresource: finalize, merge: {spec: {finalizers: []}}}
  - expect:
      ns/shop: gone
      ConfigMap/shop/held: {deleting: true, finalizers: [example.com/hold]}
  - removeFinalizer: {object: ConfigMap/shop/held, name: example.com/hold}
    refused: NotFound
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - removeFinalizer: {object: ConfigMap/shop/held, name: example.com/hold}
  - expect:
      ns/shop: {deleting: false}
      ConfigMap/shop/held: gone
