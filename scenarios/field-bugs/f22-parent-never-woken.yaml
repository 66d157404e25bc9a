version: 1
description: >-
  F22. A deleting AppProject waits for its last Application. When that goes, nothing makes the
  controller look at the project again. https://github.com/argoproj/argo-cd/issues/23008
knownBug: {check: expect, object: AppProject/default/team}
setup: manifests/argo-cd.yaml
actors:
  - name: project-controller
    watch: AppProject/team
    with: {apps: Application/default/*}
    filter: object != oldObject # Only a change to the project itself wakes it.
    when: >-
      !has(object.metadata.deletionTimestamp) ||
      !apps.exists(app, app.spec.project == object.metadata.name)
    finalizer: example.com/project
steps:
  - apply:
      - {apiVersion: argoproj.io/v1, kind: AppProject, metadata: {name: team}}
      - {apiVersion: argoproj.io/v1, kind: Application, metadata: {name: web}, spec: {project: team}}
  - delete: AppProject/team
  - expect: {AppProject/team: {deleting: true}}
  - delete: Application/web
  - expect: {Application/web: gone, AppProject/team: gone}
    within: 2s
