version: 1
controllers:
  - use: finalizer-sweep
    with: {kind: configmaps, finalizer: example.com/retired}
leaderElection: {}
