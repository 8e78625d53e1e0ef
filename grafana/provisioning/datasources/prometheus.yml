apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    # Grafana takes this from its environment.
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      # The scrape interval, from which Grafana derives $__rate_interval.
      timeInterval: 30s
