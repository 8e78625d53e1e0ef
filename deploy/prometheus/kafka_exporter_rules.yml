# Optional: lag under kafka_exporter's names, for dashboards and alerts that were
# written for it; see docs/alerts.md. Do not load this while kafka_exporter is
# still scraped, or sums count each group twice.
groups:
  - name: kafka_exporter-names
    rules:
      - record: kafka_consumergroup_lag
        expr: |
          max by (cluster_name, consumergroup, topic, partition) (
            label_replace(kafka_consumer_group_ConsumerLagMetrics_Value{name="OffsetLag"}, "consumergroup", "$1", "groupId", "(?s)(.*)")
          )
      - record: kafka_consumergroup_lag_sum
        expr: |
          max by (cluster_name, consumergroup, topic) (
            label_replace(kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag"}, "consumergroup", "$1", "groupId", "(?s)(.*)")
          )
      - record: kafka_consumergroup_current_offset_sum
        expr: |
          max by (cluster_name, consumergroup, topic) (
            label_replace(kafka_consumer_group_offsets, "consumergroup", "$1", "groupId", "(?s)(.*)")
          )
      - record: kafka_consumergroup_members
        expr: |
          max by (cluster_name, consumergroup) (
            label_replace(kafka_consumer_group_members, "consumergroup", "$1", "groupId", "(?s)(.*)")
          )
