# Recording and alerting rules for lag_exporter; see docs/alerts.md.
# They need Prometheus 2.42 or later. Each rule reads those above it, so they
# are one group.
groups:
  - name: lag_exporter
    rules:
      # Settings. Nothing below this block needs editing.

      # Offsets that wait for one group in one topic.
      - record: lag_exporter:setting:offset_lag_warning
        expr: vector(1000)
      - record: lag_exporter:setting:offset_lag_critical
        expr: vector(10000)
      # How long the oldest of them may wait.
      - record: lag_exporter:setting:time_lag_seconds
        expr: vector(900)
      # How long before retention deletes an unread record to page.
      - record: lag_exporter:setting:retention_headroom_seconds
        expr: vector(7200)
      # A reader that has not been healthy for this long is abandoned.
      - record: lag_exporter:setting:abandoned_after_seconds
        expr: vector(86400)
      # Where your copy of docs/runbook.md is served. Alerts add their section.
      - record: lag_exporter:setting:runbook
        expr: vector(1)
        labels:
          url: docs/runbook.md

      # One series for each reader, whichever replica or shard reports it.

      # topk keeps joins valid while two replicas disagree about the team.
      - record: group:kafka_consumer_group_team:info
        expr: topk by (cluster_name, groupId) (1, group by (cluster_name, groupId, team) (kafka_consumer_group_info))
      - record: group:kafka_consumer_group_up:max
        expr: max by (cluster_name, groupId) (kafka_consumer_group_up)
      - record: group_topic:kafka_consumer_group_lag:max
        expr: max by (cluster_name, groupId, topic) (kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag"})
      - record: group_topic:kafka_consumer_group_time_lag_seconds:max
        expr: max by (cluster_name, groupId, topic) (kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag"})

      # The last verdict stands while the reader is unreadable, or is not yet
      # judged by an exporter that has restarted.
      - record: group_topic:kafka_consumer_group_status:last
        expr: |
          max by (cluster_name, groupId, topic) (kafka_consumer_group_status)
          or (
            last_over_time(group_topic:kafka_consumer_group_status:last[1h])
            and on (cluster_name, groupId, topic) kafka_consumer_group_offsets
          )
          or (
            last_over_time(group_topic:kafka_consumer_group_status:last[1h])
            and on (cluster_name, groupId) group:kafka_consumer_group_up:max == 0
          )

      # When the reader was last OK or WARN. The series ends once that is too long
      # ago, but never during a stop: time alone must not resolve a page.
      - record: group_topic:kafka_consumer_group_healthy:timestamp_seconds
        expr: |
          (group_topic:kafka_consumer_group_status:last <= 2) * 0 + time()
          or (
            last_over_time(group_topic:kafka_consumer_group_healthy:timestamp_seconds[1h])
            > time() - scalar(lag_exporter:setting:abandoned_after_seconds)
          )
          or (
            last_over_time(group_topic:kafka_consumer_group_healthy:timestamp_seconds[1h])
            and group_topic:kafka_consumer_group_status:last <= 5
          )

      # Offsets a second. These sums are gauges: rate() would take a rewind for a
      # counter that restarted, and report the whole sum as consumed.
      - record: group_topic:kafka_consumer_group_offsets:deriv5m
        expr: clamp_min(max by (cluster_name, groupId, topic) (deriv(kafka_consumer_group_offsets[5m])), 0)
      - record: topic:kafka_topic_end_offsets:deriv5m
        expr: clamp_min(max by (cluster_name, topic) (deriv(kafka_topic_end_offsets[5m])), 0)

      # Time to read what waits now, if nothing more were produced. A reader that
      # lags and does not move has none.
      - record: group_topic:kafka_consumer_group_drain_seconds:deriv5m
        expr: |
          group_topic:kafka_consumer_group_lag:max / (group_topic:kafka_consumer_group_offsets:deriv5m > 0)
          or group_topic:kafka_consumer_group_lag:max == 0

      # Groups are also counted without Spark queries, which stay in sight when
      # the permission on groups is lost.
      - record: cluster:kafka_consumer_group_lag:count
        expr: count by (cluster_name) (group_topic:kafka_consumer_group_lag:max)
        labels:
          of: readers
      - record: cluster:kafka_consumer_group_lag:count
        expr: |
          count by (cluster_name) (
            group_topic:kafka_consumer_group_lag:max
            unless on (cluster_name, groupId) kafka_consumer_group_info{kind="spark"}
          )
        labels:
          of: groups

      # Pages.

      # STOP and STALL are one alert, because a crash loop goes back and forth between them.
      - alert: KafkaConsumerStopped
        expr: |
          (group_topic:kafka_consumer_group_status:last >= 4 <= 5 and group_topic:kafka_consumer_group_healthy:timestamp_seconds)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 1m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has stopped reading {{ $labels.topic }}'
          description: 'Records wait on a position that does not move. {{ if eq $value 5.0 }}STALL: a live member owns it, or a Spark batch is in flight.{{ else }}STOP: nobody is reading it.{{ end }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerstopped'

      # Little time is left, the reader will not catch up in it, and over half of
      # the retention is used. The reader is not OK, and was not already abandoned
      # when this alert began.
      - alert: KafkaConsumerDataExpiring
        expr: |
          (
            min by (cluster_name, groupId, topic) (
              kafka_consumer_group_retention_headroom_seconds < scalar(lag_exporter:setting:retention_headroom_seconds)
              unless kafka_consumer_group_catchup_seconds < kafka_consumer_group_retention_headroom_seconds
              unless kafka_consumer_group_retention_headroom_seconds
                > ignoring (name) kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag"}
            )
            and group_topic:kafka_consumer_group_status:last > 1
            unless (
              group_topic:kafka_consumer_group_status:last == 4
              unless group_topic:kafka_consumer_group_healthy:timestamp_seconds > time() - scalar(lag_exporter:setting:abandoned_after_seconds)
              unless on (cluster_name, groupId, topic) ALERTS{alertname="KafkaConsumerDataExpiring"}
            )
          )
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 1m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is about to lose records of {{ $labels.topic }}'
          description: 'Retention deletes the oldest unread record in {{ humanizeDuration $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerdataexpiring'

      # This names no job, so it holds however the exporter is scraped.
      - alert: LagExporterAbsent
        expr: |
          (
            group by (cluster_name) (last_over_time(lag_exporter_cluster_up[1d]))
            unless on (cluster_name) lag_exporter_cluster_up
          )
          or on () absent(lag_exporter_cluster_up)
        for: 3m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: 'No lag_exporter reports on the Kafka cluster{{ with $labels.cluster_name }} {{ . }}{{ end }}'
          description: 'Every replica is down, or is not a target. No reader of the cluster is watched.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexporterabsent'

      - alert: LagExporterShardMissing
        expr: |
          max by (cluster_name) (lag_exporter_shards)
          - count by (cluster_name) (
            group by (cluster_name, shard) (lag_exporter_shards and on (cluster_name, job, instance) lag_exporter_cluster_up == 1)
          ) > 0
        for: 3m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: 'Some readers of the Kafka cluster{{ with $labels.cluster_name }} {{ . }}{{ end }} are not watched'
          description: 'Shards with no replica that is scraped and reaches Kafka: {{ $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexportershardmissing'

      - alert: LagExporterClusterUnreachable
        expr: max by (cluster_name) (lag_exporter_cluster_up) == 0
        for: 3m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: 'lag_exporter cannot reach the Kafka cluster{{ with $labels.cluster_name }} {{ . }}{{ end }}'
          description: 'No broker answers any replica. No reader of the cluster is watched.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexporterclusterunreachable'

      - alert: LagExporterSeesNothing
        expr: |
          max by (cluster_name) (
            last_over_time(cluster:kafka_consumer_group_lag:count[1d])
            unless cluster:kafka_consumer_group_lag:count
          )
          and on (cluster_name) lag_exporter_cluster_up == 1
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: 'lag_exporter has lost sight of the readers of the Kafka cluster{{ with $labels.cluster_name }} {{ . }}{{ end }}'
          description: 'Brokers answer, but no group has a lag any more. Pairs of reader and topic last seen: {{ $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexporterseesnothing'

      # Tickets.

      - alert: KafkaConsumerAbandoned
        expr: |
          (group_topic:kafka_consumer_group_status:last >= 4 <= 5 unless group_topic:kafka_consumer_group_healthy:timestamp_seconds)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} seems to have abandoned {{ $labels.topic }}'
          description: 'It does not move, and has not been seen healthy lately.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerabandoned'

      - alert: KafkaConsumerFallingBehind
        expr: |
          (group_topic:kafka_consumer_group_status:last == 2)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is falling behind on {{ $labels.topic }}'
          description: 'WARN: its lag keeps rising, it waits behind an open transaction, or it never commits.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerfallingbehind'

      - alert: KafkaConsumerRewound
        expr: |
          (group_topic:kafka_consumer_group_status:last == 6)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has an unexpected position in {{ $labels.topic }}'
          description: 'REWIND: its position went back, or is beyond the end of the log.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerrewound'

      # A live consumer skips the gap at once, so one sighting is enough.
      - alert: KafkaConsumerRecordsExpired
        expr: |
          max by (cluster_name, groupId, topic) (kafka_consumer_group_expired_records)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        keep_firing_for: 30m
        labels:
          severity: critical
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has lost records of {{ $labels.topic }}'
          description: 'Offsets deleted before it read them: {{ printf "%.0f" $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerrecordsexpired'

      - alert: KafkaConsumerUnreadable
        expr: |
          (group:kafka_consumer_group_up:max == 0 and on (cluster_name) lag_exporter_cluster_up == 1)
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'The positions of {{ printf "%q" $labels.groupId }} cannot be read'
          description: 'Its lag is not known. The log of lag_exporter says why.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerunreadable'

      - alert: KafkaConsumerLagUnknown
        expr: |
          (
            group by (cluster_name, groupId, topic) (kafka_consumer_group_partition_conditions{condition=~"unknown_end|missing_topic"})
            unless group_topic:kafka_consumer_group_lag:max
          )
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'The lag of {{ printf "%q" $labels.groupId }} on {{ $labels.topic }} is not known'
          description: 'The end of a partition cannot be read, or the topic is not on the cluster.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerlagunknown'

      - alert: KafkaConsumerTimeLagHigh
        expr: |
          (group_topic:kafka_consumer_group_time_lag_seconds:max > scalar(lag_exporter:setting:time_lag_seconds))
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is late on {{ $labels.topic }}'
          description: 'The oldest unread record has waited {{ humanizeDuration $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumertimelaghigh'

      - alert: KafkaConsumerOffsetLagHigh
        expr: |
          (group_topic:kafka_consumer_group_lag:max > scalar(lag_exporter:setting:offset_lag_warning))
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has a backlog on {{ $labels.topic }}'
          description: 'Offsets that wait: {{ printf "%.0f" $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumeroffsetlaghigh'

      - alert: KafkaConsumerOffsetLagHigh
        expr: |
          (group_topic:kafka_consumer_group_lag:max > scalar(lag_exporter:setting:offset_lag_critical))
          * on (cluster_name, groupId) group_left (team) group:kafka_consumer_group_team:info
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has a backlog on {{ $labels.topic }}'
          description: 'Offsets that wait: {{ printf "%.0f" $value }}.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumeroffsetlaghigh'

      - alert: LagExporterTargetDown
        expr: |
          up{job="lag_exporter"} == 0
          or (up == 0 and on (job, instance) last_over_time(lag_exporter_build_info[1d]))
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'lag_exporter at {{ $labels.instance }} cannot be scraped'
          description: 'Its readers are watched only if another replica reports them.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexportertargetdown'

      - alert: LagExporterReloadFailed
        expr: lag_exporter_config_last_reload_successful == 0
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'lag_exporter at {{ $labels.instance }} refused its new configuration'
          description: 'It runs on with the old one, and may not start again.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexporterreloadfailed'
