apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, rbac.yaml]
components: [../components/module-removal]
configMapGenerator:
  - name: finale-operator-config
    namespace: finale-system
    behavior: replace
    files: [operator.yaml, module.yaml]
images:
  - {name: finale-operator, newName: registry.example.com/finale-operator, newTag: 0.1.0}
