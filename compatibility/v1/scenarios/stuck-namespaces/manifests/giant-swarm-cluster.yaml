# A Cluster API Cluster and its Apps, which are in the namespace that its label names. Their
# finalizer belongs to an app-operator that dies with that namespace.
apiVersion: v1
kind: Namespace
metadata: {name: org-acme}
---
apiVersion: v1
kind: Namespace
metadata: {name: prod}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: prod
  namespace: org-acme
  labels: {giantswarm.io/cluster: prod}
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: coredns
  namespace: prod
  labels: {app.kubernetes.io/name: coredns}
  finalizers: [operatorkit.giantswarm.io/app-operator-app]
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: ingress
  namespace: prod
  finalizers: [operatorkit.giantswarm.io/app-operator-app]
