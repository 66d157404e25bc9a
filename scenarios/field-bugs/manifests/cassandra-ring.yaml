# A ring of two nodes. Only the second node's Pod and claim take part.
apiVersion: cassandra.example.com/v1
kind: CassandraCluster
metadata: {name: db}
spec: {nodes: 2}
status: {phase: Running, nodes: 2}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: cassandra}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: db-1}
spec: {containers: [{name: main, image: cassandra}]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-1}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
