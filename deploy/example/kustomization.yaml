apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
components: [../components/finalizer-sweep]
configMapGenerator:
  - name: finale-operator-config
    namespace: finale-system
    behavior: replace
    files: [operator.yaml]
images:
  - {name: finale-operator, newName: registry.example.com/finale-operator, newTag: 0.1.0}
patches:
  - patch: |
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: finale-finalizer-sweep}
      rules:
        - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, patch]}
