version: 1
description: Constraints that are served only at a version which the controller does not know hold their Cluster.
controllers: [{use: constraint-cleanup}]
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: cluster-a}}
      - apiVersion: kubermatic.k8c.io/v1
        kind: Cluster
        metadata: {name: a}
        status: {namespaceName: cluster-a}
  - patch:
      object: crd/constraints.kubermatic.k8c.io
      json:
        - {op: copy, from: /spec/versions/0, path: /spec/versions/1}
        - {op: replace, path: /spec/versions/0/served, value: false}
        - {op: replace, path: /spec/versions/1/name, value: v2}
        - {op: replace, path: /spec/versions/1/storage, value: false}
  - delete: Cluster/a
  - expect:
      Cluster/a:
        deleting: true
        finalizers: [kubermatic.k8c.io/cleanup-kubermatic-constraints]
        events: [{reason: ReconcilingError, message: "served as kubermatic.k8c.io/v2"}]
