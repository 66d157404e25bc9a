version: 1
description: >-
  F02, fixed. The installer leaves the operator running until the last BtpOperator has gone. Report:
  https://github.com/kyma-project/btp-manager/issues/980 Policy:
  https://github.com/kyma-project/community/issues/1023
setup:
  - manifests/kyma.yaml
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: module}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: operator}}
  - {apiVersion: operator.kyma-project.io/v1, kind: BtpOperator, metadata: {name: default}}
actors:
  - name: operator
    watch: BtpOperator/default/*
    with: {preferred: BtpOperator/default}
    when: object.metadata.name == 'default' || preferred.size() == 0
    finalizer: example.com/operator
    diesWith: ServiceAccount/operator
  - name: installer
    watch: ConfigMap/module
    finalizer: example.com/uninstall
    cleanup:
      - {delete: BtpOperator/default, allow: NotFound}
      - expect: {BtpOperator/default/*: {count: 0}}
      - {delete: ServiceAccount/operator, allow: NotFound}
      - {delete: crd/btpoperators.operator.kyma-project.io, allow: NotFound}
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1, kind: BtpOperator, metadata: {name: second}}
  - expect: {BtpOperator/second: {finalizers: []}}
  - hold: {by: installer, verb: delete, object: ServiceAccount/operator}
  - delete: ConfigMap/module
  - expect:
      BtpOperator/second: {finalizers: [example.com/operator]}
      ServiceAccount/operator: present
  - delete: BtpOperator/second
  - expect: {crd/btpoperators.operator.kyma-project.io: gone}
