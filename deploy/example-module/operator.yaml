version: 1
controllers:
  - use: module-removal
    with: {manifest: module.yaml, strategy: safe}
leaderElection: {}
