# An example for the rules in deploy/prometheus; see docs/alerts.md.
route:
  receiver: tickets
  # One notification for each reader, however many topics it is late on. Leave
  # out alertname, since its topics may have different alerts.
  group_by: [cluster_name, groupId]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  routes:
    # One such route for each team. The exporter's configuration gives groups the label.
    - matchers: [team="payments"]
      receiver: payments-tickets
      routes:
        - matchers: [notify="page"]
          receiver: payments-pager
          repeat_interval: 4h
    # Groups of no team above, and the exporter itself.
    - matchers: [notify="page"]
      receiver: pager
      repeat_interval: 4h

inhibit_rules:
  # Whoever is paged for a reader needs no ticket that says it is late.
  - source_matchers: [notify="page", groupId!=""]
    target_matchers: [alertname=~"KafkaConsumerAbandoned|KafkaConsumerFallingBehind|KafkaConsumerTimeLagHigh|KafkaConsumerOffsetLagHigh|KafkaConsumerOffsetLagVeryHigh"]
    equal: [cluster_name, groupId]
  # These two are for the optional thresholds.yml.
  - source_matchers: [alertname="KafkaConsumerAbandoned"]
    target_matchers: [alertname=~"KafkaConsumerTimeLagHigh|KafkaConsumerOffsetLagHigh|KafkaConsumerOffsetLagVeryHigh"]
    equal: [cluster_name, groupId, topic]
  - source_matchers: [alertname="KafkaConsumerOffsetLagVeryHigh"]
    target_matchers: [alertname="KafkaConsumerOffsetLagHigh"]
    equal: [cluster_name, groupId, topic]
  # One page for a blind exporter, and no ticket for each group.
  - source_matchers: [alertname=~"LagExporterClusterUnreachable|LagExporterSeesNothing"]
    target_matchers: [alertname=~"KafkaConsumerUnreadable|KafkaConsumerLagUnknown"]
    equal: [cluster_name]

# Replace the webhooks with your own pagerduty_configs, slack_configs and so on.
receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
  - name: tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/tickets
  - name: payments-pager
    webhook_configs:
      - url: http://127.0.0.1:5001/payments-pager
  - name: payments-tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/payments-tickets
