# The least that the chart needs.
image: {repository: registry.example.com/lag-exporter, tag: my-build}
config:
  clusters:
    - servers: [kafka:9092]
