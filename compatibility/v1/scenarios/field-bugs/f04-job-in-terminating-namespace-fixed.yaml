version: 1
description: >-
  F04, fixed. When the Job is refused, the operator clears Redis itself. This is one possible fix,
  and not the project's. https://github.com/ray-project/kuberay/issues/3388
setup:
  - manifests/kuberay.yaml
  - {apiVersion: v1, kind: Namespace, metadata: {name: ray}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: redis-keys}}
actors:
  - name: operator
    watch: RayCluster/ray/*
    finalizer: example.com/redis
    cleanup:
      - apply:
          apiVersion: batch/v1
          kind: Job
          metadata: {name: clear-redis, namespace: ray}
          spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: redis}]}}}
        allow: Forbidden
        otherwise: [{delete: ConfigMap/redis-keys, allow: NotFound}]
      - expect: {ConfigMap/redis-keys: gone}
  - name: job-runner
    watch: Job/*/clear-redis
    steps:
      - {delete: ConfigMap/redis-keys, allow: NotFound}
      - patch:
          object: Job/${object.metadata.namespace}/clear-redis
          subresource: status
          merge: {status: {succeeded: 1}}
steps:
  - apply: {apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: train, namespace: ray}}
  - delete: Namespace/ray
  - expect: {Namespace/ray: gone}
  - expect: {ConfigMap/redis-keys: gone}
