version: 1
description: >-
  The server refuses a new finalizer on a deleting object, and a guarded patch whose guard no longer
  holds. Other changes to a deleting object go through.
snapshot: false # The point is the server's answers, not the end state.
steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: held, namespace: default, finalizers: [example.com/first]}
  - delete: ConfigMap/held
  - parallel:
      - patch:
          object: ConfigMap/held
          json: [{op: add, path: /metadata/finalizers/-, value: example.com/late}]
        refused: Invalid
      - patch:
          object: ConfigMap/held
          json:
            - {op: test, path: /metadata/finalizers/0, value: example.com/other}
            - {op: remove, path: /metadata/finalizers/0}
        refused: 422
      - patch: {object: ConfigMap/held, merge: {data: {note: still writable}}}
      - delete: ConfigMap/never-created
        refused: NotFound
  - expect:
      ConfigMap.core/held:
        deleting: true
        finalizers: [example.com/first]
        matches: {data: {note: still writable}}
      ConfigMap/never-created: absent
