version: 1
description: >-
  F06. An uninstall leaves a webhook registered with nothing behind it. Every write that would
  remove a SupportBundle's finalizer fails, a manual one too.
  https://github.com/longhorn/longhorn/issues/10731
knownBug: {check: expect, object: Namespace/longhorn}
setup:
  - manifests/longhorn.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: release}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: longhorn}}
  - {apiVersion: longhorn.io/v1, kind: SupportBundle, metadata: {name: logs, namespace: longhorn}}
actors:
  - {name: manager, watch: SupportBundle/longhorn/*, finalizer: longhorn.io/bundle}
  - name: uninstaller
    watch: ConfigMap/release
    finalizer: example.com/uninstall
    cleanup:
      - {delete: Namespace/longhorn, allow: NotFound}
steps:
  - expect: {SupportBundle/longhorn/logs: {finalizers: [longhorn.io/bundle]}}
  - apply: # A webhook that works is the same as none, so this is the moment when its server goes.
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: longhorn}
      webhooks:
        - name: mutator.longhorn.io
          admissionReviewVersions: [v1]
          sideEffects: None
          clientConfig: {service: {name: uninstalled, namespace: longhorn}}
          rules: [{apiGroups: [longhorn.io], apiVersions: [v1], resources: [supportbundles], operations: [UPDATE]}]
  - delete: ConfigMap/release
  - expect: {SupportBundle/longhorn/logs: {deleting: true}}
  - removeFinalizer: {object: SupportBundle/longhorn/logs, name: longhorn.io/bundle}
    refused: 500
  - expect: {Namespace/longhorn: gone}
    within: 2s
