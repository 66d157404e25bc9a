version: 1
description: Orphaning removes the owner and leaves its dependents as they were, less the reference.
steps:
  - apply: manifests/owner.yaml
  - repeat:
      count: 5
      steps:
        - apply:
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: "script-${i}"
              namespace: default
              ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}]
            data: {run.sh: "echo $${HOME}"}
  - delete: {object: cm/owner, propagation: Orphan}
  - expect:
      cm/owner: gone
      cm/default/script-*:
        count: 5
        deleting: false
        matches: {metadata: {ownerReferences: null}, data: {run.sh: "echo ${HOME}"}}
