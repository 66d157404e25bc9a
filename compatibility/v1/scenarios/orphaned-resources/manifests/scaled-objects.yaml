# A user's objects. The module's operator holds one of them.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web, namespace: default, finalizers: [finalizer.keda.sh]}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker, namespace: default}
