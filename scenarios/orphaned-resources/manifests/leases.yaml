# The leader lock of the module's manager.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: 4123c01c.operator.kyma-project.io, namespace: kyma-system}
---
# The leader lock of the module's operator.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: operator.keda.sh, namespace: kyma-system}
