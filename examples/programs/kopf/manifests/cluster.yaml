apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: backups.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: v1
kind: Namespace
metadata: {name: cloud}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: backups}
rules:
  - {apiGroups: [example.com], resources: [backups], verbs: [list, watch, patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: backups}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: backups}
subjects: [{kind: ServiceAccount, namespace: default, name: backups}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: buckets, namespace: cloud}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: buckets, namespace: cloud}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: buckets}
subjects: [{kind: ServiceAccount, namespace: default, name: backups}]
