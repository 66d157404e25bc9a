apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: early, namespace: garden-dev}
spec:
  dns: {providers: [{secretName: dns}, {secretName: late}]}
