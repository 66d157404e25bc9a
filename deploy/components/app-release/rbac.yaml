apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-app-release}
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [application.giantswarm.io]
    resources: [apps]
    verbs: [list, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-app-release}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-app-release}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
