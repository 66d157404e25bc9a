version: 1
description: >-
  F03. A tenant's account and RoleBinding are pruned before its HelmRelease. The uninstall runs as
  that account, so it is forbidden for ever. https://github.com/fluxcd/flux2/issues/2595
knownBug: {check: expect, object: HelmRelease/default/web}
setup: [manifests/flux.yaml, manifests/flux-rbac.yaml]
actors:
  - name: helm-controller
    watch: HelmRelease/default/web
    serviceAccount: default/tenant
    finalizer: example.com/uninstall
    steps:
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: installed}}
    cleanup:
      - delete: ConfigMap/installed
        allow: NotFound
steps:
  - apply: {apiVersion: helm.toolkit.fluxcd.io/v1, kind: HelmRelease, metadata: {name: web}}
  - delete: ServiceAccount/tenant
  - delete: RoleBinding/tenant
  - delete: HelmRelease/web
  - expect:
      ConfigMap/installed: present
      HelmRelease/web: {deleting: true, finalizers: [example.com/uninstall]}
  - expect: {HelmRelease/web: gone}
    within: 2s
