# What any module needs. The rights to the module's own objects follow from its manifest:
# ../../example-module/rbac.yaml shows how.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-module-removal}
rules:
  - apiGroups: [operator.kyma-project.io]
    resources: [kedas]
    verbs: [get, list, watch, patch]
  - apiGroups: [operator.kyma-project.io]
    resources: [kedas/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-module-removal}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-module-removal}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: finale-module-removal, namespace: kyma-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [operator.keda.sh]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: finale-module-removal, namespace: kyma-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: finale-module-removal}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
