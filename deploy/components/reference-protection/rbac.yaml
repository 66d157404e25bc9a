apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: finale-reference-protection}
rules:
  - apiGroups: [core.gardener.cloud]
    resources: [shoots]
    verbs: [list, watch, patch]
  # It asks for their metadata only, but RBAC has no narrower right.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: finale-reference-protection}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: finale-reference-protection}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
