apiVersion: operator.kyma-project.io/v1alpha1
kind: Keda
metadata: {name: default, namespace: kyma-system}
