version: 1
description: >-
  Clusters deleted together each clear their own namespace and no other. One that never got a
  namespace is simply released, and a syncer that is still alive may get there first.
controllers:
  - use: constraint-cleanup
steps:
  - apply:
      - manifests/kubermatic-cluster.yaml
      - {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: no-namespace}}
  - repeat:
      count: 4
      as: c
      steps:
        - apply:
            - {apiVersion: v1, kind: Namespace, metadata: {name: "cluster-ci-${c}"}}
            - {apiVersion: kubermatic.k8c.io/v1, kind: Cluster, metadata: {name: "ci-${c}"}}
            - apiVersion: kubermatic.k8c.io/v1
              kind: Constraint
              metadata:
                name: policy
                namespace: "cluster-ci-${c}"
                finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
        - patch:
            object: Cluster/ci-${c}
            subresource: status
            merge: {status: {namespaceName: "cluster-ci-${c}"}}
  - expect:
      Cluster/*: {count: 6, finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]}
  - parallel:
      - delete: Cluster/ci-*
      - delete: Cluster/no-namespace
      - patch: {object: Constraint/cluster-ci-0/policy, merge: {metadata: {finalizers: null}}}
        allow: [NotFound]
  - expect:
      Cluster/ci-*: gone
      Cluster/no-namespace: gone
      Constraint/cluster-ci-*/policy: gone
      Constraint/cluster-a/*:
        count: 2
        deleting: false
        finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints]
