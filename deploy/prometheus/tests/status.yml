# Alerts on a reader's status. Its codes: 1 OK, 2 WARN, 4 STOP, 5 STALL, 6 REWIND.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: each status raises its own alert, and OK none
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="ok"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="dies"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="stalls"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="slow"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="slow-a-while"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="rewinds"}', values: '1x60'}
      - {series: 'kafka_consumer_group_info{groupId="long-dead"}', values: '1x60'}
      - {series: 'kafka_consumer_group_status{groupId="ok", topic="t"}', values: '1x60'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x19 1x30'}
      - {series: 'kafka_consumer_group_status{groupId="stalls", topic="t"}', values: '2x4 5x24 1x30'}
      - {series: 'kafka_consumer_group_status{groupId="slow", topic="t"}', values: '1x9 2x19 1x30'}
      - {series: 'kafka_consumer_group_status{groupId="slow-a-while", topic="t"}', values: '1x19 2x5 1x34'}
      - {series: 'kafka_consumer_group_status{groupId="rewinds", topic="t"}', values: '1x24 6x4 1x30'}
      - {series: 'kafka_consumer_group_status{groupId="long-dead", topic="t"}', values: '4x29 1x30'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="stalls", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerFallingBehind", groupId="slow", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerRewound", groupId="rewinds", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="long-dead", topic="t"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 36m
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaConsumerStopped
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, groupId: dies, topic: t}
            exp_annotations:
              summary: '"dies" has stopped reading t'
              description: 'Records wait on a position that does not move. STOP: nobody is reading it.'
              runbook_url: docs/runbook.md#kafkaconsumerstopped
          - exp_labels: {severity: critical, notify: page, groupId: stalls, topic: t}
            exp_annotations:
              summary: '"stalls" has stopped reading t'
              description: 'Records wait on a position that does not move. STALL: a live member owns it, or a Spark batch is in flight.'
              runbook_url: docs/runbook.md#kafkaconsumerstopped
      - alertname: KafkaConsumerFallingBehind
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: slow, topic: t}
            exp_annotations:
              summary: '"slow" is falling behind on t'
              description: 'WARN: its lag keeps rising, it waits behind an open transaction, or it never commits.'
              runbook_url: docs/runbook.md#kafkaconsumerfallingbehind
      - alertname: KafkaConsumerRewound
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: rewinds, topic: t}
            exp_annotations:
              summary: '"rewinds" has an unexpected position in t'
              description: 'REWIND: its position went back, or is beyond the end of the log.'
              runbook_url: docs/runbook.md#kafkaconsumerrewound
      - alertname: KafkaConsumerAbandoned
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: long-dead, topic: t}
            exp_annotations:
              summary: '"long-dead" seems to have abandoned t'
              description: 'It does not move, and has not been seen healthy lately.'
              runbook_url: docs/runbook.md#kafkaconsumerabandoned

  - name: a page stays a page after a day, but none begins then
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="dies"}', values: '1x1560'}
      - {series: 'kafka_consumer_group_info{groupId="was-ahead-of-log"}', values: '1x1560'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x1550'}
      - {series: 'kafka_consumer_group_status{groupId="was-ahead-of-log", topic="t"}', values: '1x9 6x1519 4x30'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 26h
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="was-ahead-of-log", topic="t"}', value: 1}

  # The exporter is away from 20m to 23m, and judges nobody until 40m. Then the
  # groups are unreadable from 50m to 70m.
  - name: an alert lasts through a crash loop, a restart and an unreadable spell
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="dies", instance="old"}', values: '1x19 stale'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t", instance="old"}', values: '1x9 4 5 4 5 4 5 4 5 4 5 stale'}
      - {series: 'kafka_consumer_group_info{groupId="dies", instance="new"}', values: '_x23 1x57'}
      - {series: 'kafka_consumer_group_up{groupId="dies", instance="new"}', values: '_x23 1x26 0x19 1x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="dies", topic="t", instance="new"}', values: '_x23 7x26 stale _x19 7x10'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t", instance="new"}', values: '_x40 4x9 stale _x19 4x10'}
      - {series: 'kafka_consumer_group_info{groupId="long-dead", instance="old"}', values: '1x19 stale'}
      - {series: 'kafka_consumer_group_status{groupId="long-dead", topic="t", instance="old"}', values: '4x19 stale'}
      - {series: 'kafka_consumer_group_info{groupId="long-dead", instance="new"}', values: '_x23 1x57'}
      - {series: 'kafka_consumer_group_up{groupId="long-dead", instance="new"}', values: '_x23 1x26 0x19 1x10'}
      - {series: 'kafka_consumer_group_offsets{groupId="long-dead", topic="t", instance="new"}', values: '_x23 7x26 stale _x19 7x10'}
      - {series: 'kafka_consumer_group_status{groupId="long-dead", topic="t", instance="new"}', values: '_x40 4x9 stale _x19 4x10'}
    promql_expr_test:
      - expr: sum by (alertname, groupId) (count_over_time(ALERTS{alertname=~"Kafka.*", alertstate="firing"}[3630s]))
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies"}', value: 61}
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="long-dead"}', value: 61}

  - name: a page returns as a page after the exporter was long away
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="dies"}', values: '1x19 stale _x99 1x20'}
      - {series: 'kafka_consumer_group_offsets{groupId="dies", topic="t"}', values: '7x19 stale _x99 7x20'}
      - {series: 'kafka_consumer_group_status{groupId="dies", topic="t"}', values: '1x9 4x9 stale _x114 4x5'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 60m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 140m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dies", topic="t"}', value: 1}

  # It gives no status until the patience ends.
  - name: a restarted exporter does not make an abandoned group look healthy
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="long-dead"}', values: '1x60'}
      - {series: 'kafka_consumer_group_status{groupId="long-dead", topic="t"}', values: '4x19 stale _x14 4x25'}
      - {series: 'kafka_consumer_group_offsets{groupId="long-dead", topic="t"}', values: '7x60'}
      - {series: 'kafka_consumer_group_expired_records{groupId="long-dead", topic="t"}', values: '90x60'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 33m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="long-dead", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerRecordsExpired", groupId="long-dead", topic="t"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerAbandoned", groupId="long-dead", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerRecordsExpired", groupId="long-dead", topic="t"}', value: 1}

  - name: deleting the group or its offsets resolves the page
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="deleted"}', values: '1x19 stale'}
      - {series: 'kafka_consumer_group_status{groupId="deleted", topic="t"}', values: '1x9 4x9 stale'}
      - {series: 'kafka_consumer_group_info{groupId="dropped-topic"}', values: '1x30'}
      - {series: 'kafka_consumer_group_up{groupId="dropped-topic"}', values: '1x30'}
      - {series: 'kafka_consumer_group_status{groupId="dropped-topic", topic="t"}', values: '1x9 4x9 stale'}
      - {series: 'kafka_consumer_group_offsets{groupId="dropped-topic", topic="t"}', values: '7x19 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="deleted", topic="t"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="dropped-topic", topic="t"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 26m
        exp_samples: []

  - name: one alert for each cluster, with its team, whatever the replicas and states
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="g", state="Stable", instance="a", cluster_name="eu", team="payments"}', values: '1x11 stale'}
      - {series: 'kafka_consumer_group_info{groupId="g", state="Empty", instance="a", cluster_name="eu", team="payments"}', values: '_x12 1x8'}
      - {series: 'kafka_consumer_group_info{groupId="g", state="Stable", instance="b", cluster_name="eu", team="payments"}', values: '1x13 stale'}
      - {series: 'kafka_consumer_group_info{groupId="g", state="Empty", instance="b", cluster_name="eu", team="payments"}', values: '_x14 1x6'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="eu", instance="a"}', values: '1x9 4x10'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="eu", instance="b"}', values: '1x11 4x8'}
      - {series: 'kafka_consumer_group_info{groupId="g", cluster_name="us"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="us"}', values: '1x9 4x10'}
      - {series: 'kafka_consumer_group_info{groupId="g", cluster_name="asia", team="search"}', values: '1x20'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t", cluster_name="asia"}', values: '1x20'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", topic="t", cluster_name="eu", team="payments"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", topic="t", cluster_name="us"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~"Kafka.*", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", topic="t", cluster_name="eu", team="payments"}', value: 1}
          - {labels: '{alertname="KafkaConsumerStopped", groupId="g", topic="t", cluster_name="us"}', value: 1}

  - name: replicas that disagree about the team still give one alert
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="g", team="old", instance="a"}', values: '1x15'}
      - {series: 'kafka_consumer_group_info{groupId="g", team="new", instance="b"}', values: '1x15'}
      - {series: 'kafka_consumer_group_status{groupId="g", topic="t"}', values: '1x9 4x5'}
    promql_expr_test:
      - expr: count(ALERTS{alertname="KafkaConsumerStopped"})
        eval_time: 10m
        exp_samples:
          - {labels: '{}', value: 1}

  - name: a group id is text
    interval: 1m
    input_series:
      - {series: 'kafka_consumer_group_info{groupId="a/b.c \"{{ .Value }}\"\n"}', values: '1x15'}
      - {series: 'kafka_consumer_group_status{groupId="a/b.c \"{{ .Value }}\"\n", topic="t"}', values: '1x9 4x5'}
    alert_rule_test:
      - alertname: KafkaConsumerStopped
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, groupId: "a/b.c \"{{ .Value }}\"\n", topic: t}
            exp_annotations:
              summary: '"a/b.c \"{{ .Value }}\"\n" has stopped reading t'
              description: 'Records wait on a position that does not move. STOP: nobody is reading it.'
              runbook_url: docs/runbook.md#kafkaconsumerstopped
