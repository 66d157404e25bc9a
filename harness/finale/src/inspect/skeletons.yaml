# The least that the API server accepts of each built-in kind, beside its metadata.
# A kind that is not here is captured whole.
ConfigMap: {}
Secret: {}
Namespace: {}
Node: {}
ServiceAccount: {}
Endpoints: {}
LimitRange: {}
ResourceQuota: {}
Lease: {}
Role: {}
ClusterRole: {}
CSIDriver: {spec: {}}
CSINode: {spec: {drivers: []}}
NetworkPolicy: {spec: {podSelector: {}}}
PodDisruptionBudget: {spec: {}}
Pod:
  spec: &pod {containers: [{name: main, image: placeholder}]}
PodTemplate:
  template: &template {metadata: {labels: {app: placeholder}}, spec: *pod}
Deployment: &workload
  spec: {selector: {matchLabels: {app: placeholder}}, template: *template}
ReplicaSet: *workload
StatefulSet: *workload
DaemonSet: *workload
ReplicationController: {spec: {template: *template}}
ControllerRevision: {revision: 1, data: {}}
Job: &job
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: placeholder}]}}}
CronJob: {spec: {schedule: "@daily", jobTemplate: *job}}
Service: {spec: {clusterIP: None}}
EndpointSlice: {addressType: IPv4, endpoints: []}
Ingress: {spec: {defaultBackend: {service: {name: placeholder, port: {number: 80}}}}}
IngressClass: {spec: {controller: example.com/placeholder}}
HorizontalPodAutoscaler:
  spec: {maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: placeholder}}
PersistentVolumeClaim:
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
PersistentVolume:
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /placeholder}}
StorageClass: {provisioner: example.com/placeholder}
VolumeAttachment:
  spec: {attacher: example.com, nodeName: placeholder, source: {persistentVolumeName: placeholder}}
RoleBinding: &binding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: placeholder}
ClusterRoleBinding: *binding
MutatingWebhookConfiguration: {}
ValidatingWebhookConfiguration: {}
