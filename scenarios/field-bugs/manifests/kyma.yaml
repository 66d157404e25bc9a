apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: btpoperators.operator.kyma-project.io}
spec:
  group: operator.kyma-project.io
  names: {kind: BtpOperator, plural: btpoperators}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
