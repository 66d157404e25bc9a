# A small module: two CRDs, and the operator that finalizes their instances.
apiVersion: v1
kind: ServiceAccount
metadata: {name: keda-operator, namespace: kyma-system}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clustertriggerauthentications.keda.sh}
spec:
  group: keda.sh
  names: {kind: ClusterTriggerAuthentication, plural: clustertriggerauthentications}
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  names: {kind: ScaledObject, plural: scaledobjects}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keda-operator}
rules:
  - {apiGroups: [keda.sh], resources: ["*"], verbs: [get, list, watch, patch]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: keda-operator, namespace: kyma-system}
spec:
  replicas: 0 # Steps play the operator's part, so no backend needs to run it.
  selector: {matchLabels: {app: keda-operator}}
  template:
    metadata: {labels: {app: keda-operator}}
    spec:
      serviceAccountName: keda-operator
      containers: [{name: operator, image: example.com/keda-operator}]
