# For the default kind. To sweep another, patch this rule as ../../example does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-finalizer-sweep}
rules:
  - apiGroups: [kubermatic.k8c.io]
    resources: [userprojectbindings]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-finalizer-sweep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-finalizer-sweep}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
