# Prometheus in compose.yaml, which mounts rules.yml beside this file.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: lag_exporter
    static_configs:
      - targets: ["exporter:11001"]
