apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-constraint-cleanup}
rules:
  - apiGroups: [kubermatic.k8c.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubermatic.k8c.io]
    resources: [constraints]
    verbs: [list, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-constraint-cleanup}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-constraint-cleanup}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
---
# Its Clusters have no namespace, so their Events go to default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: finale-constraint-cleanup, namespace: default}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: finale-constraint-cleanup, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: finale-constraint-cleanup}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
