apiVersion: kubermatic.k8c.io/v1
kind: Constraint
metadata:
  name: audited
  namespace: cluster-a
  finalizers: [kubermatic.k8c.io/cleanup-gatekeeper-constraints, example.com/audit]
