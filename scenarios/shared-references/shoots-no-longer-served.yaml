version: 1
description: A Shoot that can no longer be read still exists, so its Secret stays protected.
controllers: [{use: reference-protection}]
steps:
  - apply:
      - {apiVersion: v1, kind: Secret, metadata: {name: dns}}
      - apiVersion: core.gardener.cloud/v1beta1
        kind: Shoot
        metadata: {name: a}
        spec: {dns: {providers: [{secretName: dns}]}}
  - patch:
      object: crd/shoots.core.gardener.cloud
      json: [{op: replace, path: /spec/versions/0/served, value: false}]
  - delete: Secret/dns
  - wait: 2s
  - expect:
      Secret/dns: {deleting: true, finalizers: [gardener.cloud/reference-protection]}
