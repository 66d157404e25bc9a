version: 1
description: >-
  F10. A controller removes its finalizer by server-side apply, and the Pod goes. A second reconcile
  of the same copy sends the apply again, which creates the Pod.
  https://github.com/kubernetes/client-go/issues/1346
knownBug: {check: expect, object: Pod/default/web}
actors:
  - name: controller
    watch: Pod/web
    steps:
      - patch:
          object: Pod/web
          apply:
            metadata:
              finalizers: "${{ has(object.metadata.deletionTimestamp) ? [] : ['example.com/cleanup'] }}"
            spec: {containers: [{name: main, image: web}]}
steps:
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: web}]}}
  - expect: {Pod/web: {finalizers: [example.com/cleanup]}}
  - lag: {by: controller, object: Pod/web, nth: 2} # It sees the deletion begin, but not end.
    name: stale
  - delete: Pod/web
  - expect: {Pod/web: gone}
  - resync: controller # The duplicate event.
  - release: stale
  - expect: {Pod/web: gone}
    within: 2s
