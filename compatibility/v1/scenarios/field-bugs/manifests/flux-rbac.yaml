# What the controller may do as the tenant.
apiVersion: v1
kind: ServiceAccount
metadata: {name: tenant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenant}
rules: [{apiGroups: [""], resources: [configmaps], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenant}
subjects: [{kind: ServiceAccount, name: tenant, namespace: default}]
---
# What it may do as itself, which is never pruned. An actor has only one identity.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: helm-controller}
rules: [{apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: helm-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: helm-controller}
subjects: [{kind: ServiceAccount, name: tenant, namespace: default}]
