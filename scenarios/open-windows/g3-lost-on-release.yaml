version: 1
description: >-
  G3. A deleted Secret's release is already on its way when a new Shoot refers to it, so it is lost.
  No write can depend on there being no such Shoot.
knownBug: {check: expect, object: Secret/dns}
setup: {apiVersion: v1, kind: Secret, metadata: {name: dns}}
controllers: [{use: reference-protection}]
steps:
  - apply: &shoot
      apiVersion: core.gardener.cloud/v1beta1
      kind: Shoot
      metadata: {name: a}
      spec: {dns: {providers: [{secretName: dns}]}}
  - delete: Secret/dns
  - hold: {by: reference-protection, verb: patch, object: Secret/dns}
    name: in-flight
  - delete: Shoot/a
  - apply: {<<: *shoot, metadata: {name: b}}
  - release: in-flight
  - expect: {Secret/dns: present}
    within: 1s
