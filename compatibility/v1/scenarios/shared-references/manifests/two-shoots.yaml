# Two Shoots that share a Secret and a ConfigMap. Removing `gardener` ends a Shoot's teardown.
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: a, namespace: garden-dev, finalizers: [gardener]}
spec:
  dns: {providers: [{secretName: dns}]}
  kubernetes: {kubeAPIServer: {auditConfig: {auditPolicy: {configMapRef: {name: audit-policy}}}}}
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: b, namespace: garden-dev, finalizers: [gardener]}
spec:
  dns: {providers: [{secretName: dns}]}
  kubernetes: {kubeAPIServer: {auditConfig: {auditPolicy: {configMapRef: {name: audit-policy}}}}}
