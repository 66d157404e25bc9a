version: 1
description: >-
  F10, fixed. The apply names the Pod's uid, so it cannot create one.
  https://github.com/kubernetes/client-go/issues/1346
actors:
  - name: controller
    watch: Pod/web
    steps:
      - patch:
          object: Pod/web
          apply:
            metadata:
              uid: ${object.metadata.uid}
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
