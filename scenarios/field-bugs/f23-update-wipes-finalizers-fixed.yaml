version: 1
description: >-
  F23, fixed. The update keeps the Chart's finalizers, so the release is uninstalled.
  https://github.com/giantswarm/app-operator/pull/1301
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
          merge: {spec: "${{ object.spec }}"}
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
  - expect: {Chart/web: {finalizers: [example.com/chart], matches: {spec: {version: 2}}}}
  - delete: App/web
  - release: slow
  - expect: {Chart/web: gone, ConfigMap/release: gone}
