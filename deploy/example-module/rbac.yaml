# Each object of module.yaml needs get and delete, by name. With the safe strategy, each of its CRDs
# also needs list on the instances.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-keda-module}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [scaledobjects.keda.sh]
    verbs: [get, delete]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-keda-module}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-keda-module}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: finale-keda-module, namespace: kyma-system}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [keda-operator]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: finale-keda-module, namespace: kyma-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: finale-keda-module}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
