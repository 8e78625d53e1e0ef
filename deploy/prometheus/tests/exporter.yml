# Alerts on what the exporter cannot see.
# Run with: promtool test rules deploy/prometheus/tests/*.yml
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: an exporter that was never scraped pages
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: '1x10'}
    alert_rule_test:
      - alertname: LagExporterAbsent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page}
            exp_annotations:
              summary: 'No lag_exporter reports on the Kafka cluster'
              description: 'Every replica is down, or is not a target. No reader of the cluster is watched.'
              runbook_url: docs/runbook.md#lagexporterabsent

  - name: one replica down is a ticket, and the last one a page
    interval: 1m
    input_series:
      - {series: 'up{job="any", instance="a"}', values: '1x9 0x40'}
      - {series: 'lag_exporter_build_info{job="any", instance="a"}', values: '1x9 stale'}
      - {series: 'lag_exporter_cluster_up{cluster_name="eu", job="any", instance="a"}', values: '1x9 stale'}
      - {series: 'up{job="any", instance="b"}', values: '1x29 0x20'}
      - {series: 'lag_exporter_build_info{job="any", instance="b"}', values: '1x29 stale'}
      - {series: 'lag_exporter_cluster_up{cluster_name="eu", job="any", instance="b"}', values: '1x29 stale'}
      - {series: 'up{job="any", instance="not-an-exporter"}', values: '0x50'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 29m
        exp_samples:
          - {labels: '{alertname="LagExporterTargetDown", job="any", instance="a"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="LagExporterTargetDown", job="any", instance="a"}', value: 1}
          - {labels: '{alertname="LagExporterAbsent", cluster_name="eu"}', value: 1}
    alert_rule_test:
      - alertname: LagExporterTargetDown
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, job: any, instance: a}
            exp_annotations:
              summary: 'lag_exporter at a cannot be scraped'
              description: 'Its readers are watched only if another replica reports them.'
              runbook_url: docs/runbook.md#lagexportertargetdown

  - name: a cluster whose target leaves discovery pages, and a restart does not
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up{cluster_name="eu"}', values: '1x9 stale'}
      - {series: 'lag_exporter_cluster_up{cluster_name="us"}', values: '1x9 stale _ 1x8'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="LagExporterAbsent", cluster_name="eu"}', value: 1}

  - name: a shard pages when none of its replicas sees Kafka
    interval: 1m
    input_series:
      - {series: 'lag_exporter_shards{shard="0", instance="a"}', values: '2x40'}
      - {series: 'lag_exporter_cluster_up{instance="a"}', values: '1x40'}
      - {series: 'lag_exporter_shards{shard="1", instance="b"}', values: '2x9 stale'}
      - {series: 'lag_exporter_cluster_up{instance="b"}', values: '1x9 stale'}
      - {series: 'lag_exporter_shards{shard="1", instance="c"}', values: '2x40'}
      - {series: 'lag_exporter_cluster_up{instance="c"}', values: '1x19 0x9 1x10'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="LagExporterShardMissing"}', value: 1}
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 36m
        exp_samples: []
    alert_rule_test:
      - alertname: LagExporterShardMissing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page}
            exp_annotations:
              summary: 'Some readers of the Kafka cluster are not watched'
              description: 'Shards with no replica that is scraped and reaches Kafka: 1.'
              runbook_url: docs/runbook.md#lagexportershardmissing

  - name: an unreachable cluster is one page, and no ticket for each group
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up{instance="a", cluster_name="eu"}', values: '1x4 0x25'}
      - {series: 'lag_exporter_cluster_up{instance="b", cluster_name="eu"}', values: '1x9 0x20'}
      - {series: 'kafka_consumer_group_info{groupId="g", cluster_name="eu"}', values: '1x30'}
      - {series: 'kafka_consumer_group_up{groupId="g", cluster_name="eu"}', values: '1x9 0x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="t", cluster_name="eu"}', values: '5x9 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="LagExporterClusterUnreachable", cluster_name="eu"}', value: 1}
    alert_rule_test:
      - alertname: LagExporterClusterUnreachable
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, cluster_name: eu}
            exp_annotations:
              summary: 'lag_exporter cannot reach the Kafka cluster eu'
              description: 'No broker answers any replica. No reader of the cluster is watched.'
              runbook_url: docs/runbook.md#lagexporterclusterunreachable

  - name: seeing nothing pages only where there was something
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up{cluster_name="always-empty"}', values: '1x20'}
      - {series: 'lag_exporter_cluster_up{cluster_name="loses-one"}', values: '1x20'}
      - {series: 'lag_exporter_cluster_up{cluster_name="loses-groups"}', values: '1x20'}
      - {series: 'lag_exporter_cluster_up{cluster_name="loses-queries"}', values: '1x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="t", cluster_name="loses-one"}', values: '5x9 stale'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="h", topic="t", cluster_name="loses-one"}', values: '5x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="g", topic="t", cluster_name="loses-groups"}', values: '5x9 stale'}
      - {series: 'kafka_consumer_group_info{groupId="query", kind="spark", cluster_name="loses-groups"}', values: '1x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="query", topic="t", cluster_name="loses-groups"}', values: '5x20'}
      - {series: 'kafka_consumer_group_info{groupId="query", kind="spark", cluster_name="loses-queries"}', values: '1x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="query", topic="t", cluster_name="loses-queries"}', values: '5x9 stale'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
    alert_rule_test:
      - alertname: LagExporterSeesNothing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, notify: page, cluster_name: loses-groups}
            exp_annotations:
              summary: 'lag_exporter has lost sight of the readers of the Kafka cluster loses-groups'
              description: 'Brokers answer, but no group has a lag any more. Pairs of reader and topic last seen: 1.'
              runbook_url: docs/runbook.md#lagexporterseesnothing
          - exp_labels: {severity: critical, notify: page, cluster_name: loses-queries}
            exp_annotations:
              summary: 'lag_exporter has lost sight of the readers of the Kafka cluster loses-queries'
              description: 'Brokers answer, but no group has a lag any more. Pairs of reader and topic last seen: 1.'
              runbook_url: docs/runbook.md#lagexporterseesnothing

  - name: what no replica can read is a ticket
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x20'}
      - {series: 'kafka_consumer_group_info{groupId="denied", kind="consumer", state="Unknown", team="search"}', values: '1x20'}
      - {series: 'kafka_consumer_group_info{groupId="blip"}', values: '1x20'}
      - {series: 'kafka_consumer_group_info{groupId="one-replica"}', values: '1x20'}
      - {series: 'kafka_consumer_group_labels{groupId="no-topic", topic="t", team="search"}', values: '1x20'}
      - {series: 'kafka_consumer_group_up{groupId="denied", instance="a"}', values: '0x20'}
      - {series: 'kafka_consumer_group_up{groupId="blip"}', values: '1x9 0x4 1x5'}
      - {series: 'kafka_consumer_group_up{groupId="one-replica", instance="a"}', values: '0x20'}
      - {series: 'kafka_consumer_group_up{groupId="one-replica", instance="b"}', values: '1x20'}
      - {series: 'kafka_consumer_group_partition_conditions{groupId="one-replica", topic="t", condition="unknown_end", instance="a"}', values: '1x20'}
      - {series: 'kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="one-replica", topic="t", instance="b"}', values: '5x20'}
      - {series: 'kafka_consumer_group_partition_conditions{groupId="no-topic", topic="t", condition="missing_topic"}', values: '3x20'}
      - {series: 'kafka_consumer_group_partition_conditions{groupId="new", topic="t", condition="uncommitted"}', values: '3x20'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
    alert_rule_test:
      - alertname: KafkaConsumerUnreadable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: denied, team: search}
            exp_annotations:
              summary: 'The positions of "denied" cannot be read'
              description: 'Its lag is not known. The log of lag_exporter says why.'
              exporter_url: http://a/group?id=denied
              runbook_url: docs/runbook.md#kafkaconsumerunreadable
      - alertname: KafkaConsumerLagUnknown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, groupId: no-topic, topic: t, team: search}
            exp_annotations:
              summary: 'The lag of "no-topic" on t is not known'
              description: 'The end of a partition cannot be read, or the topic is not on the cluster.'
              exporter_url: ''
              runbook_url: docs/runbook.md#kafkaconsumerlagunknown

  - name: a refused configuration is a ticket
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x20'}
      - {series: 'lag_exporter_config_last_reload_successful{instance="a"}', values: '1x4 0x15'}
      - {series: 'lag_exporter_config_last_reload_successful{instance="b"}', values: '1x20'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertname=~".*", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
    alert_rule_test:
      - alertname: LagExporterReloadFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, instance: a}
            exp_annotations:
              summary: 'lag_exporter at a refused its new configuration'
              description: 'It runs on with the old one, and may not start again.'
              runbook_url: docs/runbook.md#lagexporterreloadfailed

  - name: failing memory is a ticket, and discarded state for an hour
    interval: 1m
    input_series:
      - {series: 'lag_exporter_cluster_up', values: '1x70'}
      - {series: 'lag_exporter_state_last_save_successful{instance="disk-full"}', values: '0x70'}
      - {series: 'lag_exporter_state_discarded_total{instance="damaged", reason="damaged"}', values: '1x70'}
      - {series: 'lag_exporter_peer_up{instance="alone", peer="b"}', values: '0x19 1x50'}
      - {series: 'lag_exporter_state_last_save_successful{instance="well"}', values: '1x70'}
      - {series: 'lag_exporter_state_discarded_total{instance="well", reason="damaged"}', values: '0x70'}
      - {series: 'lag_exporter_peer_up{instance="well", peer="rolling"}', values: '1x9 0x2 1x57'}
    promql_expr_test:
      - expr: sum without (alertstate, severity, notify) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="LagExporterMemoryFailing", instance="disk-full"}', value: 1}
          - {labels: '{alertname="LagExporterMemoryFailing", instance="damaged"}', value: 1}
          - {labels: '{alertname="LagExporterMemoryFailing", instance="alone"}', value: 1}
    alert_rule_test:
      - alertname: LagExporterMemoryFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, notify: ticket, instance: disk-full}
            exp_annotations:
              summary: 'lag_exporter at disk-full cannot keep what it has learned'
              description: 'It cannot save its state or reach a peer, or it discarded state in the last hour. A reader that it has forgotten gets no new page until it is learned again.'
              runbook_url: docs/runbook.md#lagexportermemoryfailing
