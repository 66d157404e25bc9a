version: 1
description: >-
  F03, fixed. With the account gone, the controller skips the uninstall and lets the HelmRelease go.
  What was installed stays. Report: https://github.com/fluxcd/flux2/issues/2595 Fix:
  https://github.com/fluxcd/helm-controller/pull/623
setup: [manifests/flux.yaml, manifests/flux-rbac.yaml]
actors:
  - name: helm-controller
    watch: HelmRelease/default/web
    serviceAccount: default/tenant
    with: {accounts: ServiceAccount/tenant}
    filter: object != oldObject
    finalizer: example.com/uninstall
    steps:
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: installed}}
    cleanup:
      - delete: ConfigMap/installed
        allow: NotFound
        if: accounts.size() > 0
steps:
  - apply: {apiVersion: helm.toolkit.fluxcd.io/v1, kind: HelmRelease, metadata: {name: web}}
  - delete: ServiceAccount/tenant
  - delete: RoleBinding/tenant
  - delete: HelmRelease/web
  - expect:
      ConfigMap/installed: present
      HelmRelease/web: gone
