version: 1
description: 2,000 Shoots share 200 Secrets, which go only with the second wave of Shoots.
setup: {apiVersion: v1, kind: Namespace, metadata: {name: garden}}
controllers: [{use: reference-protection}]
settle: {quiet: 2s, limit: 10m}
steps:
  - repeat:
      count: 200
      steps:
        - apply: {apiVersion: v1, kind: Secret, metadata: {name: "dns-${i}", namespace: garden}}
  - repeat:
      count: 2000
      steps:
        - apply:
            apiVersion: core.gardener.cloud/v1beta1
            kind: Shoot
            metadata: {name: "shoot-${i}", namespace: garden, labels: {wave: "${1 + i / 1000}"}}
            spec: {dns: {providers: [{secretName: "dns-${i % 200}"}]}}
  - expect: {Shoot/garden/*: {count: 2000, finalizers: [gardener.cloud/reference-protection]}}
  - parallel: [{delete: Secret/garden/dns-*}, {delete: Shoot/garden/* where wave=1}]
  - expect: {Shoot/garden/*: {count: 1000}, Secret/garden/dns-*: {count: 200, deleting: true}}
  - delete: Shoot/garden/* where wave=2
  - expect: {Shoot/garden/*: {count: 0}, Secret/garden/dns-*: gone}
