# The operator with no controller. An overlay chooses them: see ../example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, account.yaml, deployment.yaml]
configMapGenerator:
  - name: finale-operator
    namespace: finale-system
    files: [operator.yaml]
