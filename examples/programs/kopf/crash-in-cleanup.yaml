version: 1
description: A kopf operator crashes just after it has deleted a bucket, and finishes once it is back.
setup: manifests
controllers:
  - name: backups
    command: [kopf, run, backups.py, --all-namespaces, --standalone, "--liveness=http://127.0.0.1:${port.health}/healthz"]
    finalizers: [example.com/bucket]
    serviceAccount: default/backups
steps:
  - apply: {apiVersion: example.com/v1, kind: Backup, metadata: {name: nightly}}
  - expect:
      Backup/nightly: {finalizers: [example.com/bucket]}
      ConfigMap/cloud/nightly: present
  - crash: {by: backups, verb: delete, object: ConfigMap/cloud/nightly}
    when: after
  - delete: Backup/nightly
  - expect:
      Backup/nightly: gone
      ConfigMap/cloud/nightly: gone
