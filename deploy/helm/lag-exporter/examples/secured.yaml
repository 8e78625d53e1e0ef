# TLS and SCRAM toward Kafka, and TLS and basic auth on the exporter's port.
image: {repository: registry.example.com/lag-exporter, tag: my-build}
secrets: [kafka-user] # with the keys ca.crt and password
config:
  clusters:
    - servers: [kafka:9092]
      tls:
        ca_file: /etc/lag_exporter/secrets/kafka-user/ca.crt
      sasl:
        mechanism: SCRAM-SHA-512
        username: lag-exporter
        password: {file: /etc/lag_exporter/secrets/kafka-user/password}
web:
  configSecret: lag-exporter-web # with the keys web.yml, tls.crt, tls.key and peer-password
  peerUsername: prometheus
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/lag-exporter # for S3 or MSK
serviceMonitor:
  enabled: true
  endpoint:
    scheme: https
    tlsConfig:
      serverName: lag-exporter
      ca: {secret: {name: lag-exporter-web, key: tls.crt}}
    basicAuth:
      username: {name: lag-exporter-scrape, key: username}
      password: {name: lag-exporter-scrape, key: password}
