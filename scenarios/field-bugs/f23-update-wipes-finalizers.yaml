version: 1
description: >-
  F23. Updating a Chart from its App drops the Chart's finalizers. The App is deleted before they
  are back, so the Chart goes at once and its release stays installed.
  https://github.com/giantswarm/app-operator/pull/1301
knownBug:
  - {check: own-finalizers, object: Chart/default/web}
  - {check: expect, object: ConfigMap/default/release}
setup: manifests/giant-swarm.yaml
actors:
  - name: app-operator
    watch: App/web
    with: {charts: Chart/web}
    finalizer: example.com/app
    steps:
      - if: charts.size() == 0
        apply: {apiVersion: application.giantswarm.io/v1, kind: Chart, metadata: {name: web}, spec: "${{ object.spec }}"}
        allow: AlreadyExists
      - if: charts.exists(chart, chart.spec != object.spec)
        patch:
          object: Chart/web
          merge: {metadata: {finalizers: null}, spec: "${{ object.spec }}"} # As a PUT of a fresh Chart.
    cleanup: [{delete: Chart/web, allow: NotFound}]
  - name: chart-operator
    watch: Chart/web
    finalizer: example.com/chart
    steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: release}}}]
    cleanup: [{delete: ConfigMap/release, allow: NotFound}]
steps:
  - apply: {apiVersion: application.giantswarm.io/v1, kind: App, metadata: {name: web}, spec: {version: 1}}
  - hold: {by: chart-operator, verb: patch, object: Chart/web}
    name: slow
  - patch: {object: App/web, merge: {spec: {version: 2}}}
  - expect: {Chart/web: {finalizers: [], matches: {spec: {version: 2}}}}
  - delete: App/web
  - release: slow
  - expect: {Chart/web: gone, ConfigMap/release: gone}
    within: 2s
