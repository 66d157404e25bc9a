version: 1
description: A kopf operator loses the right to delete buckets, so a Backup stays until it has it again.
setup: manifests
controllers:
  - name: backups
    command: [kopf, run, backups.py, --all-namespaces, --standalone]
    finalizers: [example.com/bucket]
    serviceAccount: default/backups
steps:
  - apply: {apiVersion: example.com/v1, kind: Backup, metadata: {name: nightly}}
  - expect:
      Backup/nightly: {finalizers: [example.com/bucket]}
      ConfigMap/cloud/nightly: present
  - patch: {object: Role/cloud/buckets, json: [{op: remove, path: /rules/0/verbs/2}]}
  - delete: Backup/nightly
  - expect:
      Backup/nightly: {deleting: true, finalizers: [example.com/bucket]}
      ConfigMap/cloud/nightly: present
  - patch: {object: Role/cloud/buckets, json: [{op: add, path: /rules/0/verbs/-, value: delete}]}
  - expect:
      Backup/nightly: gone
      ConfigMap/cloud/nightly: gone
settle:
  ignore: [Backup/nightly]   # kopf writes its progress there on each retry
