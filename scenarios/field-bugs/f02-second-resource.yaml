version: 1
description: >-
  F02. Once the default BtpOperator has gone, the operator adopts a second one. The installer then
  removes the operator, and the second one holds up the CRD.
  https://github.com/kyma-project/btp-manager/issues/980
knownBug: {check: expect, object: CustomResourceDefinition/btpoperators.operator.kyma-project.io}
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
      - expect: {BtpOperator/default: gone}
      - {delete: ServiceAccount/operator, allow: NotFound}
      - {delete: crd/btpoperators.operator.kyma-project.io, allow: NotFound}
steps:
  - apply: {apiVersion: operator.kyma-project.io/v1, kind: BtpOperator, metadata: {name: second}}
  - expect: {BtpOperator/second: {finalizers: []}}
  - hold: {by: installer, verb: delete, object: ServiceAccount/operator}
  - delete: ConfigMap/module
  - expect:
      BtpOperator/second: {finalizers: [example.com/operator]}
      ServiceAccount/operator: gone
  - delete: BtpOperator/second
  - expect: {crd/btpoperators.operator.kyma-project.io: gone}
    within: 2s
