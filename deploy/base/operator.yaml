version: 1
controllers: []
leaderElection: {}
