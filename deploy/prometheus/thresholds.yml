# Tickets on fixed thresholds; see docs/alerts.md. They are optional, and read
# series that rules.yml records, so load both files.
#
# They treat all readers alike: they know neither a reader's rhythm nor the
# exporter's per-group settings.
groups:
  - name: lag_exporter thresholds
    rules:
      # Settings.

      # Offsets that wait for one group in one topic.
      - record: lag_exporter:setting:offset_lag_warning
        expr: vector(1000)
      - record: lag_exporter:setting:offset_lag_critical
        expr: vector(10000)
      # How long the oldest of them may wait.
      - record: lag_exporter:setting:time_lag_seconds
        expr: vector(900)

      # The lags, with the group's extra labels if it has any.

      - record: group_topic:kafka_consumer_group_labels:all
        expr: |
          topk by (cluster_name, groupId, topic) (1,
            group without (job, instance, pod, container, endpoint) (kafka_consumer_group_labels)
          )
      - record: group_topic:kafka_consumer_group_lag:labelled
        expr: |
          group_topic:kafka_consumer_group_labels:all
          * on (cluster_name, groupId, topic) group_left () group_topic:kafka_consumer_group_lag:max
          or on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_lag:max
      - record: group_topic:kafka_consumer_group_time_lag_seconds:labelled
        expr: |
          group_topic:kafka_consumer_group_labels:all
          * on (cluster_name, groupId, topic) group_left () group_topic:kafka_consumer_group_time_lag_seconds:max
          or on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_time_lag_seconds:max

      - alert: KafkaConsumerTimeLagHigh
        expr: group_topic:kafka_consumer_group_time_lag_seconds:labelled > scalar(lag_exporter:setting:time_lag_seconds)
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has a high time lag on {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumertimelaghigh'
          description: 'The oldest unread record has waited {{ humanizeDuration $value }}.'

      - alert: KafkaConsumerOffsetLagHigh
        expr: group_topic:kafka_consumer_group_lag:labelled > scalar(lag_exporter:setting:offset_lag_warning)
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has a backlog on {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumeroffsetlaghigh'
          description: 'Offsets that wait: {{ printf "%.0f" $value }}.'

      - alert: KafkaConsumerOffsetLagVeryHigh
        expr: group_topic:kafka_consumer_group_lag:labelled > scalar(lag_exporter:setting:offset_lag_critical)
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has a large backlog on {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumeroffsetlagveryhigh'
          description: 'Offsets that wait: {{ printf "%.0f" $value }}.'
