version: 1
description: A Mirror takes its ConfigMap with it.
controllers: [{use: mirror}]
steps:
  - apply:
      - {apiVersion: v1, kind: Namespace, metadata: {name: team}}
      - apiVersion: example.com/v1
        kind: Mirror
        metadata: {name: theme}
        spec: {target: team, data: {colour: blue}}
  - expect:
      ConfigMap/team/theme: present
  - delete: Mirror/theme
  - expect:
      Mirror/theme: gone
      ConfigMap/team/theme: gone
