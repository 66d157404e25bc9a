version: 1
description: A backlog of held objects, which finalizer-sweep releases once it starts.
snapshot: false
controllers: [{use: finalizer-sweep, with: {kind: configmaps, finalizer: example.com/retired}}]
steps:
  - stop: finalizer-sweep
  - repeat:
      count: 100
      steps:
        - apply:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: "held-${i}", finalizers: [example.com/retired]}
  - delete: ConfigMap/default/held-*
  - expect: {ConfigMap/default/held-*: {count: 100, deleting: true}}
  - start: finalizer-sweep
  - expect: {ConfigMap/default/held-*: gone}
