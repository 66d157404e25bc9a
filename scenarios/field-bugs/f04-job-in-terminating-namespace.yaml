version: 1
description: >-
  F04. A RayCluster's cleanup needs a new Job, which its terminating namespace refuses. Both hang.
  https://github.com/ray-project/kuberay/issues/3388
knownBug: {check: expect, object: Namespace/ray}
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
        allow: AlreadyExists
      - expect: {Job/ray/clear-redis: {matches: {status: {succeeded: 1}}}}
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
  - expect:
      RayCluster/ray/train: {deleting: true}
      Job/ray/clear-redis: absent
  - expect: {Namespace/ray: gone}
    within: 2s
