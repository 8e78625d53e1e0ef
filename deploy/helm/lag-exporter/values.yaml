# Build the image from the Dockerfile, push it, and name it here.
image:
  repository: ""
  tag: "" # or TAG@sha256:DIGEST
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The exporter's YAML file, key for key; the exporter refuses an unknown one.
# Give a secret as {file: PATH} or {env: NAME}. A change restarts the pods.
config: {}
#  clusters:
#    - servers: [kafka-0.kafka:9092]

# Flags for what the file does not set, such as --log.level=debug.
extraArgs: []

# Pods for each shard. They share what they have learned, and one of them notifies.
# Above 1, they get a disruption budget.
replicas: 1

# Above 1, a Deployment for each share of the groups.
shards: 1

# A new pod takes the state from a running one, so a rolling update needs no volume.
# A claim also keeps it when all pods are lost at once, or the only one is evicted.
state:
  existingClaim: ""
  readWriteMany: false # whether several pods can mount the claim

# Existing Secrets. Each key appears as /etc/lag_exporter/secrets/SECRET/KEY.
secrets: []
env: []
envFrom: []
# For checkpoints on a volume, say.
volumes: []
volumeMounts: []

web:
  port: 11001
  # An existing Secret whose key web.yml turns on TLS or basic auth. Its keys appear
  # in /etc/lag_exporter/web. The probes then only connect, since they have no password.
  configSecret: ""
  # With basic auth: the user as which pods ask each other. Its password is that Secret's key peer-password.
  peerUsername: ""

serviceAccount:
  create: true
  name: "" # the release's if created, else "default"
  annotations: {}
  #  eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/lag-exporter

service:
  annotations: {}

# These two need the Prometheus Operator. Set the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
  # Any fields of a ServiceMonitor's endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint:
    interval: 30s
    scrapeTimeout: 10s
prometheusRule:
  # The rules cover every exporter that a Prometheus scrapes: enable them in one release.
  enabled: false
  labels: {}
  # Added to every alert. Without a value, namespace is the release's: an
  # AlertmanagerConfig sees only the alerts of its own namespace.
  alertLabels: {}
  # Where your copy of docs/runbook.md is served.
  runbookURL: ""
  # Where a browser reaches the exporter's page. Without it, alerts link to a pod's address.
  exporterURL: ""
  # Adds the tickets on fixed thresholds of lag.
  thresholds: false
  # In place of the values of lag_exporter:setting:NAME in those.
  settings: {}
  #  time_lag_seconds: 600

# ConfigMaps for Grafana's sidecar.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  # Lets the user read secrets. Kubernetes also gives this group the files of a
  # writable volume, so mark a claim that holds checkpoints readOnly.
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

fullnameOverride: ""
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {} # in place of the default, which spreads the pods of a shard over nodes
topologySpreadConstraints: []
