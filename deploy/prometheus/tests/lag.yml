# Alerts on lag and on retention, and the recorded rates.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: lag above a threshold for ten minutes is a ticket
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="at-limit"}', values: '1x40'}
      - {series: 'kafka_consumer_group_info{groupId="behind"}', values: '1x40'}
      - {series: 'kafka_consumer_group_info{groupId="far-behind"}', values: '1x40'}
      - {series: 'kafka_consumer_group_info{groupId="spike"}', values: '1x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="at-limit", topic="t"}', values: '1000x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="at-limit", topic="t"}', values: '900x40'}
      # Two replicas, which would pass 10,000 if they were added.
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="behind", topic="t", instance="a"}', values: '6000x19 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="behind", topic="t", instance="b"}', values: '6001x19 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="far-behind", topic="t"}', values: '2000000x11 stale _ 2000000x5 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="far-behind", topic="t"}', values: '3600x19 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="spike", topic="t"}', values: '0x4 50000x8 0x26'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="spike", topic="t"}', values: '0x4 1000x8 0x26'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 26m
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaConsumerOffsetLagHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: behind, topic: t}
            exp_annotations:
              summary: '"behind" has a backlog on t'
              description: 'Offsets that wait: 6001.'
              runbook_url: docs/runbook.md#kafkaconsumeroffsetlaghigh
          - exp_labels: {severity: warning, notify: ticket, groupId: far-behind, topic: t}
            exp_annotations:
              summary: '"far-behind" has a backlog on t'
              description: 'Offsets that wait: 2000000.'
              runbook_url: docs/runbook.md#kafkaconsumeroffsetlaghigh
          - exp_labels: {severity: critical, notify: ticket, groupId: far-behind, topic: t}
            exp_annotations:
              summary: '"far-behind" has a backlog on t'
              description: 'Offsets that wait: 2000000.'
              runbook_url: docs/runbook.md#kafkaconsumeroffsetlaghigh
      - alertname: KafkaConsumerTimeLagHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: far-behind, topic: t}
            exp_annotations:
              summary: '"far-behind" is late on t'
              description: 'The oldest unread record has waited 1h 0m 0s.'
              runbook_url: docs/runbook.md#kafkaconsumertimelaghigh

  - name: data about to expire pages only if somebody should act
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="dies"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x10'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="dies", topic="t"}', values: '3600x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="dies", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_info{groupId="slow"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="slow", topic="t"}', values: '2x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="slow", topic="t"}', values: '3600x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="slow", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_info{groupId="long-stalled"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="long-stalled", topic="t"}', values: '5x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="long-stalled", topic="t"}', values: '3600x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="long-stalled", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_info{groupId="long-dead"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="long-dead", topic="t"}', values: '4x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="long-dead", topic="t"}', values: '3600x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="long-dead", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_info{groupId="has-time"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="has-time", topic="t"}', values: '2x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="has-time", topic="t"}', values: '7300x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="has-time", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_info{groupId="catches-up"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="catches-up", topic="t"}', values: '2x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="catches-up", topic="t"}', values: '3600x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="catches-up", topic="t"}', values: '80000x20'}
      - {series: 'kafka_consumer_group_catchup_seconds{groupId="catches-up", topic="t"}', values: '600x20'}
      - {series: 'kafka_consumer_group_info{groupId="short-retention"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="short-retention", topic="t"}', values: '2x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="short-retention", topic="t"}', values: '570x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="short-retention", topic="t"}', values: '30x20'}
      - {series: 'kafka_consumer_group_info{groupId="hourly-job"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="hourly-job", topic="t"}', values: '1x20'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="hourly-job", topic="t"}', values: '1800x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="hourly-job", topic="t"}', values: '3500x20'}
    alert_rule_test:
      - alertname: KafkaConsumerDataExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, groupId: dies, topic: t}
            exp_annotations:
              summary: '"dies" is about to lose records of t'
              description: 'Retention deletes the oldest unread record in 1h 0m 0s.'
              runbook_url: docs/runbook.md#kafkaconsumerdataexpiring
          - exp_labels: {severity: critical, notify: page, groupId: slow, topic: t}
            exp_annotations:
              summary: '"slow" is about to lose records of t'
              description: 'Retention deletes the oldest unread record in 1h 0m 0s.'
              runbook_url: docs/runbook.md#kafkaconsumerdataexpiring
          - exp_labels: {severity: critical, notify: page, groupId: long-stalled, topic: t}
            exp_annotations:
              summary: '"long-stalled" is about to lose records of t'
              description: 'Retention deletes the oldest unread record in 1h 0m 0s.'
              runbook_url: docs/runbook.md#kafkaconsumerdataexpiring

  - name: a page for expiring data outlasts the day, but none begins after it
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="expires-early"}', values: '1x1560'}
      - {series: 'kafka_consumer_group_info{groupId="expires-late"}', values: '1x1560'}
      - {series: 'kafka_consumer_group_status{groupId="expires-early", topic="t"}', values: '1x9 4x1550'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="expires-early", topic="t"}', values: '9000x1379 60x180'}
      - {series: 'kafka_consumer_group_status{groupId="expires-late", topic="t"}', values: '1x9 4x1550'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="expires-late", topic="t"}', values: '9000x1499 60x60'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"KafkaConsumerData.*", alertstate="firing"})
        eval_time: 26h
        exp_samples:
          - {labels: '{alertname="KafkaConsumerDataExpiring", groupId="expires-early", topic="t"}', value: 1}

  - name: records that expired are a ticket, even if seen once
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="skips"}', values: '1x40'}
      - {series: 'kafka_consumer_group_expired_records{groupId="skips", topic="t"}', values: '_x5 250 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 37m
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaConsumerRecordsExpired
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, notify: ticket, groupId: skips, topic: t}
            exp_annotations:
              summary: '"skips" has lost records of t'
              description: 'Offsets deleted before it read them: 250.'
              runbook_url: docs/runbook.md#kafkaconsumerrecordsexpired

  - name: rates and time to drain
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_offsets{groupId="reads", topic="t", instance="a"}', values: '0+600x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="reads", topic="t", instance="a"}', values: '3000x10'}
      - {series: 'kafka_topic_end_offsets{topic="t", instance="a"}', values: '0+1200x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="reads", topic="t", instance="b"}', values: '0+600x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="reads", topic="t", instance="b"}', values: '3000x10'}
      - {series: 'kafka_topic_end_offsets{topic="t", instance="b"}', values: '0+1200x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="stopped", topic="t"}', values: '7x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="stopped", topic="t"}', values: '3000x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="idle", topic="t"}', values: '7x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="idle", topic="t"}', values: '0x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="rewound", topic="t"}', values: '9000x8 5000x1'}
    promql_expr_test:
      - expr: group_topic:kafka_consumer_group_offsets:deriv5m
        eval_time: 10m
        exp_samples:
          - {labels: 'group_topic:kafka_consumer_group_offsets:deriv5m{groupId="reads", topic="t"}', value: 10}
          - {labels: 'group_topic:kafka_consumer_group_offsets:deriv5m{groupId="stopped", topic="t"}', value: 0}
          - {labels: 'group_topic:kafka_consumer_group_offsets:deriv5m{groupId="idle", topic="t"}', value: 0}
          - {labels: 'group_topic:kafka_consumer_group_offsets:deriv5m{groupId="rewound", topic="t"}', value: 0}
      - expr: topic:kafka_topic_end_offsets:deriv5m
        eval_time: 10m
        exp_samples:
          - {labels: 'topic:kafka_topic_end_offsets:deriv5m{topic="t"}', value: 20}
      - expr: group_topic:kafka_consumer_group_drain_seconds:deriv5m
        eval_time: 10m
        exp_samples:
          - {labels: 'group_topic:kafka_consumer_group_drain_seconds:deriv5m{groupId="reads", topic="t"}', value: 300}
          - {labels: 'group_topic:kafka_consumer_group_drain_seconds:deriv5m{groupId="idle", topic="t"}', value: 0}
