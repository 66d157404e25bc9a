apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: datadogmonitors.datadoghq.com}
spec:
  group: datadoghq.com
  names: {kind: DatadogMonitor, plural: datadogmonitors}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
