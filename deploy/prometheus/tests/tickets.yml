# Tickets for readers.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: an urgency of 1 for ten minutes is one ticket
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="slow", topic="t"}', values: '0x9 1x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="slow", topic="t"}', values: '1x9 2x4 3x4 4x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="slow-a-while", topic="t"}', values: '0x9 1x8 0x21'}
      - {series: 'kafka_consumer_group_status{groupId="slow-a-while", topic="t"}', values: '1x9 2x8 1x21'}
      - {series: 'kafka_consumer_group_urgency{groupId="quit", topic="t"}', values: '0x9 1x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="quit", topic="t"}', values: '1x9 2x14 4x4 1x10'}
      - {series: 'kafka_consumer_group_cause{groupId="quit", topic="t", cause="no_consumers"}', values: '_x10 1x19 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="starved", topic="t"}', values: '0x9 1x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="starved", topic="t"}', values: '1x40'}
      - {series: 'kafka_consumer_group_cause{groupId="starved", topic="t", cause="producer_silent"}', values: '_x10 1x19 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="skips", topic="t"}', values: '0x4 1x24 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="skips", topic="t"}', values: '1x4 2x4 1x30'}
      - {series: 'kafka_consumer_group_cause{groupId="skips", topic="t", cause="records_skipped"}', values: '_x10 1x19 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerFallingBehind", groupId="slow"}', value: 15}
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="quit"}', value: 15}
          - {labels: '{alertname="KafkaConsumerProducerSilent", groupId="starved"}', value: 15}
          - {labels: '{alertname="KafkaConsumerRecordsSkipped", groupId="skips"}', value: 15}
    alert_rule_test:
      - alertname: KafkaConsumerFallingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: slow, topic: t}
            exp_annotations:
              summary: '"slow" is falling behind on t'
              description: 'Cause: not known. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerfallingbehind
      - alertname: KafkaConsumerAbandoned
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: quit, topic: t}
            exp_annotations:
              summary: '"quit" seems to have abandoned t'
              description: 'Cause: no_consumers. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerabandoned
      - alertname: KafkaConsumerProducerSilent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: starved, topic: t}
            exp_annotations:
              summary: 'Nothing arrives in t for "starved"'
              description: 'Cause: producer_silent. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerproducersilent
      - alertname: KafkaConsumerRecordsSkipped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, notify: ticket, groupId: skips, topic: t}
            exp_annotations:
              summary: '"skips" has skipped records of t'
              description: 'Cause: records_skipped. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerrecordsskipped

  - name: a reader that is late and not yet judged is a ticket
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_status{groupId="late", topic="t"}', values: '2x20'}
      - {series: 'kafka_consumer_group_status{groupId="stalled", topic="t"}', values: '5x20'}
      - {series: 'kafka_consumer_group_status{groupId="on-time", topic="t"}', values: '1x20'}
      # Another replica knows its rhythm.
      - {series: 'kafka_consumer_group_status{groupId="nightly", topic="t", instance="new"}', values: '2x20'}
      - {series: 'kafka_consumer_group_urgency{groupId="nightly", topic="t", instance="old"}', values: '0x20'}
      - {series: 'kafka_consumer_group_status{groupId="nightly", topic="t", instance="old"}', values: '1x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerFallingBehind", groupId="late"}', value: 1}
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="stalled"}', value: 1}

  - name: a ticket lasts while the exporter is away
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x14 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="slow", topic="t"}', values: '1x14 stale'}
      - {series: 'kafka_consumer_group_status{groupId="slow", topic="t"}', values: '2x14 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerFallingBehind", groupId="slow"}', value: 31}

  - name: an urgency of 0 raises nothing, whatever the numbers
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="patient", topic="t"}', values: '0x40'}
      - {series: 'kafka_consumer_group_status{groupId="patient", topic="t"}', values: '1x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="patient", topic="t"}', values: '2000000x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="patient", topic="t"}', values: '80000x40'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="patient", topic="t"}', values: '3600x40'}
      - {series: 'kafka_consumer_group_urgency{groupId="capped", topic="t"}', values: '0x40'}
      - {series: 'kafka_consumer_group_status{groupId="capped", topic="t"}', values: '4x19 6x20'}
      - {series: 'kafka_consumer_group_expired_records{groupId="capped", topic="t"}', values: '250x40'}
      - {series: 'kafka_consumer_group_cause{groupId="capped", topic="t", cause="records_skipped"}', values: '1x40'}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname=~"Kafka.*"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: a rewind and expired records are tickets, even if seen once
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="rewinds", topic="t"}', values: '0x4 1 0x40'}
      - {series: 'kafka_consumer_group_status{groupId="rewinds", topic="t"}', values: '1x4 6 1x40'}
      - {series: 'kafka_consumer_group_urgency{groupId="loses", topic="t"}', values: '0x4 1 0x40'}
      - {series: 'kafka_consumer_group_status{groupId="loses", topic="t"}', values: '1x4 2 1x40'}
      - {series: 'kafka_consumer_group_expired_records{groupId="loses", topic="t"}', values: '_x5 250 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerRewound", groupId="rewinds"}', value: 6}
          - {labels: '{alertname="KafkaConsumerRecordsExpired", groupId="loses"}', value: 31}
    alert_rule_test:
      - alertname: KafkaConsumerRewound
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: rewinds, topic: t}
            exp_annotations:
              summary: '"rewinds" has an unexpected position in t'
              description: 'Cause: not known. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerrewound
      - alertname: KafkaConsumerRecordsExpired
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, notify: ticket, groupId: loses, topic: t}
            exp_annotations:
              summary: '"loses" has lost 250 offsets of t'
              description: 'Cause: not known. Time lag: not known. Limit: not known. Lag: not known.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerrecordsexpired
