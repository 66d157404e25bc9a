apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: app-operator
  namespace: prod
  labels: {app.kubernetes.io/name: app-operator}
  finalizers: [operatorkit.giantswarm.io/app-operator-app]
---
# Version 0.0.0 marks an App of the management cluster's app-operator, which survives.
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: in-cluster
  namespace: prod
  labels: {app-operator.giantswarm.io/version: 0.0.0}
  finalizers: [operatorkit.giantswarm.io/app-operator-app]
---
apiVersion: application.giantswarm.io/v1alpha1
kind: App
metadata:
  name: database
  namespace: prod
  finalizers: [example.com/backup, operatorkit.giantswarm.io/app-operator-app]
