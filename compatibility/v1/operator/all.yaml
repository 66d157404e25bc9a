version: 1
controllers:
  - use: app-release
  - use: constraint-cleanup
  - use: finalizer-sweep
    name: retired-maps
    with: {kind: configmaps, finalizer: example.com/retired}
  - use: finalizer-sweep
    name: retired-secrets
    with: {kind: secrets, finalizer: example.com/retired}
  - use: module-removal
    with: {manifest: module.yaml, strategy: cascade}
  - use: reference-protection
leaderElection: {namespace: finale-system, name: finale, leaseSeconds: 30}
logLevel: warn
