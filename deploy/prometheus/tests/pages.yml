# Pages for readers. Where a test sums count_over_time, it counts the minutes for which each alert fired.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: a page fires at once, under the name of what is seen
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="dies", topic="t"}', values: '0x9 2x9 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="stalls", topic="t"}', values: '0x9 2x9 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="stalls", topic="t"}', values: '1x9 5x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="slow", topic="t"}', values: '0x9 2x9 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="slow", topic="t"}', values: '1x9 3x9 1x10'}
      # A page behind an open transaction is WARN.
      - {series: 'kafka_consumer_group_urgency{groupId="blocked", topic="t"}', values: '0x9 2x9 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="blocked", topic="t"}', values: '1x9 2x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="expiring", topic="t"}', values: '0x9 2x9 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="expiring", topic="t"}', values: '1x9 4x9 1x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="expiring", topic="t"}', values: '80000x30'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="expiring", topic="t"}', values: '3600x30'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="dies", topic="t"}', values: '400x30'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="dies", topic="t"}', values: '3600x30'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="stalls"}', value: 1}
          - {labels: '{alertname="KafkaConsumerLate", groupId="slow"}', value: 1}
          - {labels: '{alertname="KafkaConsumerLate", groupId="blocked"}', value: 1}
          - {labels: '{alertname="KafkaConsumerDataExpiring", groupId="expiring"}', value: 1}
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 25m
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaConsumerDataExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, groupId: expiring, topic: t}
            exp_annotations:
              summary: '"expiring" is about to lose records of t'
              description: 'Cause: not known. Time lag: 22h 13m 20s. Limit: not known. Lag: not known. Loses data in: 1h 0m 0s.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerdataexpiring

  - name: one incident is one page, whatever changes during it
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="crash-loop", topic="t"}', values: '0x9 2x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="crash-loop", topic="t"}', values: '1x9 3 4 5 4 3 3 3 3 3 3 3 6 2 4 4 4 4 4 4 5 1x10'}
      - {series: 'kafka_consumer_group_cause{groupId="crash-loop", topic="t", cause="no_consumers"}', values: '_x10 1x4 stale'}
      - {series: 'kafka_consumer_group_cause{groupId="crash-loop", topic="t", cause="rebalancing"}', values: '_x15 1x14 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="then-expires", topic="t"}', values: '0x9 2x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="then-expires", topic="t"}', values: '1x9 4x19 1x10'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="then-expires", topic="t"}', values: '600+60x40'}
      - {series: 'kafka_consumer_group_retention_headroom_seconds{groupId="then-expires", topic="t"}', values: '3000-60x40'}
      - {series: 'kafka_consumer_group_urgency{groupId="relapses", topic="t"}', values: '0x9 2x4 0x2 2x11 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="relapses", topic="t"}', values: '1x9 4x4 1x2 3x11 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="changes-team", topic="t"}', values: '0x9 2x19 0x10'}
      - {series: 'kafka_consumer_group_status{groupId="changes-team", topic="t"}', values: '1x9 4x19 1x10'}
      - {series: 'kafka_consumer_group_labels{groupId="changes-team", topic="t", team="old"}', values: '1x14 stale'}
      - {series: 'kafka_consumer_group_labels{groupId="changes-team", topic="t", team="new"}', values: '_x15 1x25'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerLate", groupId="crash-loop"}', value: 25}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="then-expires"}', value: 25}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="relapses"}', value: 25}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="changes-team", team="old"}', value: 25}

  - name: a page becomes a ticket when the urgency falls to 1
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="drains", topic="t"}', values: '0x9 2x9 1x20'}
      - {series: 'kafka_consumer_group_status{groupId="drains", topic="t"}', values: '1x9 4x9 3x20'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="drains"}', value: 1}
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 26m
        exp_samples: []
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerFallingBehind", groupId="drains"}', value: 1}

  # The exporter is away from 20m to 2h, and comes back with no memory. Kafka is
  # unreachable for 20 minutes, and the group unreadable for 20 more.
  - name: a page lasts while there is no urgency
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x19 stale _x99 1x30 0x19 1x130'}
      - {series: 'kafka_consumer_group_urgency{groupId="dies", topic="t"}', values: '0x9 2x9 stale'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x9 stale _x99 2x30 stale _x39 2x110'}
      - {series: 'kafka_consumer_group_up{groupId="dies"}', values: '1x19 stale _x99 1x30 0x39 1x110'}
      - {series: 'kafka_consumer_group_offsets{groupId="dies", topic="t"}', values: '7x19 stale _x99 7x30 stale _x39 7x110'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 5h
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies"}', value: 291}

  - name: a page lasts while a shard or a broker that may have the group is missing
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up{cluster_name="sharded"}', values: '1x40'}
      - {series: 'lag_exporter_shards{cluster_name="sharded", shard="0"}', values: '2x40'}
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="sharded"}', values: '2x9 stale'}
      - {series: 'lag_exporter_cluster_up{cluster_name="degraded"}', values: '1x40'}
      - {series: 'lag_exporter_broker_up{cluster_name="degraded", broker="1"}', values: '1x9 0x30'}
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="degraded"}', values: '2x9 stale'}
      # This group is seen, so its offsets were really deleted.
      - {series: 'kafka_consumer_group_urgency{groupId="seen", topic="t", cluster_name="degraded"}', values: '2x9 stale'}
      - {series: 'kafka_consumer_group_up{groupId="seen", cluster_name="degraded"}', values: '1x40'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerLate", groupId="g", cluster_name="sharded"}', value: 1}
          - {labels: '{alertname="KafkaConsumerLate", groupId="g", cluster_name="degraded"}', value: 1}

  - name: a page that has ended stays ended when the exporter goes away
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x29 stale _x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="deleted", topic="t"}', values: '0x9 2x9 stale'}
      - {series: 'kafka_consumer_group_status{groupId="deleted", topic="t"}', values: '1x9 4x9 stale'}
      - {series: 'kafka_consumer_group_up{groupId="deleted"}', values: '1x19 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="dropped-topic", topic="t"}', values: '0x9 2x9 stale'}
      - {series: 'kafka_consumer_group_status{groupId="dropped-topic", topic="t"}', values: '1x9 4x9 stale'}
      - {series: 'kafka_consumer_group_up{groupId="dropped-topic"}', values: '1x29 stale _x9 1x10'}
      - {series: 'kafka_consumer_group_urgency{groupId="recovered", topic="t"}', values: '0x9 2x9 0x9 stale'}
      - {series: 'kafka_consumer_group_status{groupId="recovered", topic="t"}', values: '1x9 4x9 1x9 stale'}
      - {series: 'kafka_consumer_group_offsets{groupId="recovered", topic="t"}', values: '7x29 stale _x9 7x10'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify, topic) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[2d]))
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="deleted"}', value: 15}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dropped-topic"}', value: 15}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="recovered"}', value: 15}

  - name: the page of a cluster that is no longer watched ends after a day
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x9 stale'}
      - {series: 'kafka_consumer_group_urgency{groupId="dies", topic="t"}', values: '2x9 stale'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '4x9 stale'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 24h
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies"}', value: 1}
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 25h
        exp_samples: []

  - name: replicas give one alert for each cluster, with all extra labels
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="eu", instance="a"}', values: '0x9 2x5'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="eu", instance="a"}', values: '1x9 4x5'}
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="eu", instance="b"}', values: '0x15'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="eu", instance="b"}', values: '1x15'}
      - {series: 'kafka_consumer_group_labels{groupId="g", topic="t", cluster_name="eu", instance="a", pod="a", team="payments", service="billing"}', values: '1x15'}
      - {series: 'kafka_consumer_group_labels{groupId="g", topic="t", cluster_name="eu", instance="b", pod="b", team="payments", service="billing"}', values: '1x15'}
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="us"}', values: '0x9 2x5'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="us"}', values: '1x9 4x5'}
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="asia"}', values: '0x15'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="asia"}', values: '1x15'}
    promql_expr_test:
      - expr: count without (alertstate, severity, notify, topic) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", cluster_name="eu", team="payments", service="billing"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", cluster_name="us"}', value: 1}

  - name: replicas that disagree about a label give one alert
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t"}', values: '0x9 2x5'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t"}', values: '1x9 4x5'}
      - {series: 'kafka_consumer_group_labels{groupId="g", topic="t", instance="a", team="old"}', values: '1x15'}
      - {series: 'kafka_consumer_group_labels{groupId="g", topic="t", instance="b", team="new"}', values: '1x15'}
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertname=~"Kafka.*"}[1h]))
        eval_time: 15m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: a page carries the facts of its own reader, and a link
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="g", topic="t", cluster_name="eu west"}', values: '2x5'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="eu west"}', values: '3x5'}
      - {series: 'kafka_consumer_group_up{groupId="g", cluster_name="eu west", instance="127.0.0.1:11001"}', values: '1x5'}
      - {series: 'kafka_consumer_group_cause{groupId="g", topic="t", cluster_name="eu west", cause="hot_partition"}', values: '1x5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag", groupId="g", topic="t", cluster_name="eu west"}', values: '2460x5'}
      - {series: 'kafka_consumer_group_time_lag_limit_seconds{groupId="g", topic="t", cluster_name="eu west"}', values: '300x5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="t", cluster_name="eu west"}', values: '2000000x5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="t", cluster_name="asia"}', values: '1x5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="a", cluster_name="eu west"}', values: '2x5'}
    alert_rule_test:
      - alertname: KafkaConsumerLate
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, cluster_name: eu west, groupId: g, topic: t}
            exp_annotations:
              summary: '"g" is late on t'
              description: 'Cause: hot_partition. Time lag: 41m 0s. Limit: 5m 0s. Lag: 2000000.'
              exporter_url: 'http://127.0.0.1:11001/group?id=g&cluster=eu+west'
              runbook_url: docs/runbook.md#kafkaconsumerlate

  - name: a group id is text
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_urgency{groupId="a/b&c=d#e \"} or up {{ .Value }}\\\n", topic="t"}', values: '2x5'}
      - {series: 'kafka_consumer_group_status{groupId="a/b&c=d#e \"} or up {{ .Value }}\\\n", topic="t"}', values: '4x5'}
      - {series: 'kafka_consumer_group_up{groupId="a/b&c=d#e \"} or up {{ .Value }}\\\n", instance="127.0.0.1:11001"}', values: '1x5'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="a/b&c=d#e \"} or up {{ .Value }}\\\n", topic="t"}', values: '12x5'}
    alert_rule_test:
      - alertname: KafkaConsumerStopped
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, groupId: "a/b&c=d#e \"} or up {{ .Value }}\\\n", topic: t}
            exp_annotations:
              summary: '"a/b&c=d#e \"} or up {{ .Value }}\\\n" has stopped reading t'
              description: 'Cause: not known. Time lag: not known. Limit: not known. Lag: 12.'
              exporter_url: 'http://127.0.0.1:11001/group?id=a%2Fb%26c%3Dd%23e+%22%7D+or+up+%7B%7B+.Value+%7D%7D%5C%0A'
              runbook_url: docs/runbook.md#kafkaconsumerstopped
