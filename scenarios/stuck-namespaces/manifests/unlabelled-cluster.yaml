# This Cluster lacks the label giantswarm.io/cluster, so nothing says where its App is.
apiVersion: v1
kind: Namespace
metadata: {name: test}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: test, namespace: org-acme}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: coredns
  namespace: test
  finalizers: [operatorkit.giantswarm.io/app-operator-app]
