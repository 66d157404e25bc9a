apiVersion: kubermatic.k8c.io/v1
kind: UserProjectBinding
metadata: {name: alice, finalizers: [kubermatic.k8c.io/mla]}
---
apiVersion: kubermatic.k8c.io/v1
kind: UserProjectBinding
metadata: {name: bob, finalizers: [kubermatic.k8c.io/mla]}
---
apiVersion: kubermatic.k8c.io/v1
kind: UserProjectBinding
metadata:
  name: carol
  finalizers: [example.com/rbac, kubermatic.k8c.io/mla, example.com/audit]
