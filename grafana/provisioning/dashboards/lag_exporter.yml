apiVersion: 1
providers:
  - name: lag_exporter
    folder: Kafka lag
    type: file
    options:
      # Copy or mount grafana/dashboards here.
      path: /var/lib/grafana/dashboards/lag_exporter
