# Three pairs of pods share the groups, under the Prometheus Operator.
image: {repository: registry.example.com/lag-exporter, tag: my-build}
shards: 3
replicas: 2
config:
  clusters:
    - name: shop
      servers: [kafka:9092]
  metrics:
    max_positions: 5000000
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
prometheusRule:
  enabled: true
  labels: {release: monitoring}
  alertLabels: {env: production}
  thresholds: true
  settings: {offset_lag_critical: 2000000}
  runbookURL: https://wiki.example.com/kafka-lag
  exporterURL: https://lag.example.com/
dashboards:
  enabled: true
