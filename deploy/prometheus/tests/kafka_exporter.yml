# Lag under kafka_exporter's names.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../kafka_exporter_rules.yml]
evaluation_interval: 1m
tests:
  - name: each series is renamed, once for two replicas
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="OffsetLag", groupId="a/b", topic="t", partition="0", instance="a"}', values: '5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedTimeLag", groupId="a/b", topic="t", partition="0", instance="a"}', values: '99'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="OffsetLag", groupId="a/b", topic="t", partition="0", instance="b"}', values: '5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedTimeLag", groupId="a/b", topic="t", partition="0", instance="b"}', values: '99'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="a/b", topic="t", cluster_name="eu"}', values: '8'}
      - {series: 'kafka_consumer_group_offsets{groupId="a/b", topic="t"}', values: '70'}
      - {series: 'kafka_consumer_group_members{groupId="a/b"}', values: '2'}
    promql_expr_test:
      - expr: '{__name__=~"kafka_consumergroup_.*"}'
        eval_time: 0m
        exp_samples:
          - {labels: 'kafka_consumergroup_lag{consumergroup="a/b", topic="t", partition="0"}', value: 5}
          - {labels: 'kafka_consumergroup_lag_sum{cluster_name="eu", consumergroup="a/b", topic="t"}', value: 8}
          - {labels: 'kafka_consumergroup_current_offset_sum{consumergroup="a/b", topic="t"}', value: 70}
          - {labels: 'kafka_consumergroup_members{consumergroup="a/b"}', value: 2}
