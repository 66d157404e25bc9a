apiVersion: v1
kind: Secret
metadata: {name: registry, namespace: garden-dev}
---
# The role label exempts a Secret.
apiVersion: v1
kind: Secret
metadata:
  name: default-domain
  namespace: garden-dev
  labels: {gardener.cloud/role: default-domain}
---
# It does not exempt a ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mirrors
  namespace: garden-dev
  labels: {gardener.cloud/role: mirrors}
---
# Named like a referenced Secret.
apiVersion: v1
kind: ConfigMap
metadata: {name: dns, namespace: garden-dev}
---
# Named by a reference whose namespace is ignored.
apiVersion: v1
kind: ConfigMap
metadata: {name: audit-policy, namespace: default}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: with-dns, namespace: garden-dev, labels: {holds: something}}
spec:
  dns: {providers: [{secretName: dns}, {secretName: default-domain}]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: with-audit, namespace: garden-dev, labels: {holds: something}}
spec:
  kubernetes:
    kubeAPIServer:
      auditConfig: {auditPolicy: {configMapRef: {name: audit-policy, namespace: default}}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: with-resources, namespace: garden-dev, labels: {holds: something}}
spec:
  resources:
    - {name: registry, resourceRef: {apiVersion: v1, kind: Secret, name: registry}}
    - {name: mirrors, resourceRef: {apiVersion: v1, kind: ConfigMap, name: mirrors}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: only-exempt, namespace: garden-dev}
spec:
  dns: {providers: [{secretName: default-domain}]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: no-secret-name, namespace: garden-dev}
spec:
  dns: {providers: [{type: unmanaged}]}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: no-spec, namespace: garden-dev}
