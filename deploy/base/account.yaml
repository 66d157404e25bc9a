apiVersion: v1
kind: ServiceAccount
metadata: {name: finale-operator, namespace: finale-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: finale-leader-election, namespace: finale-system}
rules:
  # RBAC cannot limit a creation by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [finale-operator]
    verbs: [get, patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: finale-leader-election, namespace: finale-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: finale-leader-election}
subjects: [{kind: ServiceAccount, name: finale-operator, namespace: finale-system}]
