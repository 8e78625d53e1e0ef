# An example: one exporter, the rules beside this file, and one Alertmanager.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml
  # - thresholds.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  - job_name: lag_exporter
    # The exporter answers within this time, with whatever it could read.
    scrape_timeout: 10s
    static_configs:
      # List every replica and every shard.
      - targets: ["localhost:11001"]
