# The recorded rates.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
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
