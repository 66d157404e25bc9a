apiVersion: v1
kind: ServiceAccount
metadata: {name: keda-operator, namespace: kyma-system}
