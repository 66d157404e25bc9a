apiVersion: v1
kind: ConfigMap
metadata: {name: owner, namespace: default}
