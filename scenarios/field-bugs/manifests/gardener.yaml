apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: secretbindings.core.gardener.cloud}
spec:
  group: core.gardener.cloud
  names: {kind: SecretBinding, plural: secretbindings}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: credentialsbindings.core.gardener.cloud}
spec:
  group: core.gardener.cloud
  names: {kind: CredentialsBinding, plural: credentialsbindings}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
