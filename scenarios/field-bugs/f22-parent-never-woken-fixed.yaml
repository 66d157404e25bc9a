version: 1
description: >-
  F22, fixed. A change to an Application wakes the project's controller, so the project follows it.
  https://github.com/argoproj/argo-cd/issues/23008
setup: manifests/argo-cd.yaml
actors:
  - name: project-controller
    watch: AppProject/team
    with: {apps: Application/default/*}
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
