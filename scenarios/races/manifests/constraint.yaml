apiVersion: kubermatic.k8c.io/v1
kind: Constraint
metadata: {name: policy, namespace: cluster-a}
