# The operator with no controller. An overlay chooses them: see ../example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, account.yaml, deployment.yaml]
# Not named as the Lease is, or kustomize would add its hash to the Role's resourceNames too.
configMapGenerator:
  - name: finale-operator-config
    namespace: finale-system
    files: [operator.yaml]
