version: 1
description: >-
  C3. The syncer is slower than the grace period, so its Gatekeeper object, played by a ConfigMap,
  stays. A slow syncer cannot be told from a dead one.
knownBug: {check: expect, object: ConfigMap/cluster-a/gatekeeper-policy}
controllers: [{use: constraint-cleanup}]
actors:
  - name: syncer
    watch: Constraint/cluster-a/*
    finalizer: kubermatic.k8c.io/cleanup-gatekeeper-constraints
    steps:
      - apply:
          apiVersion: v1
          kind: ConfigMap
          metadata: {name: "gatekeeper-${object.metadata.name}", namespace: cluster-a}
    cleanup:
      - delete: ConfigMap/cluster-a/gatekeeper-${object.metadata.name}
        allow: NotFound
steps:
  - apply: [../races/manifests/cluster.yaml, ../races/manifests/constraint.yaml]
  - lag: {by: syncer, object: Constraint/cluster-a/policy}
  - delete: Cluster/a
  - expect: {ConfigMap/cluster-a/gatekeeper-policy: gone}
    within: 1s
