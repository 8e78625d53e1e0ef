# The optional tickets on fixed thresholds.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml, ../thresholds.yml]
evaluation_interval: 1m
tests:
  - name: lag above a threshold for ten minutes is a ticket
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="at-limit", topic="t"}', values: '1000x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="at-limit", topic="t"}', values: '900x40'}
      # Two replicas, which would pass 10,000 if they were added.
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="behind", topic="t", instance="a"}', values: '6000x19 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="behind", topic="t", instance="b"}', values: '6001x19 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="far-behind", topic="t"}', values: '2000000x11 stale _ 2000000x5 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="far-behind", topic="t"}', values: '3600x19 0x20'}
      - {series: 'kafka_consumer_group_labels{groupId="far-behind", topic="t", team="search"}', values: '1x40'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="spike", topic="t"}', values: '0x4 50000x8 0x26'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="spike", topic="t"}', values: '0x4 1000x8 0x26'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerOffsetLagHigh", groupId="behind"}', value: 1}
          - {labels: '{alertname="KafkaConsumerOffsetLagHigh", groupId="far-behind", team="search"}', value: 1}
          - {labels: '{alertname="KafkaConsumerOffsetLagVeryHigh", groupId="far-behind", team="search"}', value: 1}
          - {labels: '{alertname="KafkaConsumerTimeLagHigh", groupId="far-behind", team="search"}', value: 1}
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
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
          - exp_labels: {severity: warning, notify: ticket, groupId: far-behind, topic: t, team: search}
            exp_annotations:
              summary: '"far-behind" has a backlog on t'
              description: 'Offsets that wait: 2000000.'
              runbook_url: docs/runbook.md#kafkaconsumeroffsetlaghigh
      - alertname: KafkaConsumerOffsetLagVeryHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, notify: ticket, groupId: far-behind, topic: t, team: search}
            exp_annotations:
              summary: '"far-behind" has a large backlog on t'
              description: 'Offsets that wait: 2000000.'
              runbook_url: docs/runbook.md#kafkaconsumeroffsetlagveryhigh
      - alertname: KafkaConsumerTimeLagHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: far-behind, topic: t, team: search}
            exp_annotations:
              summary: '"far-behind" has a high time lag on t'
              description: 'The oldest unread record has waited 1h 0m 0s.'
              runbook_url: docs/runbook.md#kafkaconsumertimelaghigh
