# Recording and alerting rules for lag_exporter; see docs/alerts.md.
#
# The exporter judges each reader. These rules carry its urgency (0 nothing,
# 1 a ticket, 2 a page) to Alertmanager, and watch the exporter itself.
#
# They need Prometheus 2.42 or later. Each rule reads those above it, so the
# order within a group matters.
groups:
  - name: lag_exporter
    rules:
      # Settings, which are the addresses in an alert's links.

      # Where your copy of docs/runbook.md is served. Alerts add their section.
      - record: lag_exporter:setting:runbook
        expr: vector(1)
        labels:
          url: docs/runbook.md
      # Where a browser reaches the exporter, without a final slash. If this is
      # empty, links go to the address that Prometheus scrapes.
      - record: lag_exporter:setting:exporter
        expr: vector(1)
        labels:
          url: ""

      # What the exporter cannot see.

      - record: cluster:lag_exporter_shards:missing
        expr: |
          max by (cluster_name) (lag_exporter_shards)
          - count by (cluster_name) (
            group by (cluster_name, shard) (lag_exporter_shards and on (cluster_name, job, instance) lag_exporter_cluster_up == 1)
          ) > 0
      # Clusters in which a reader may exist and not be reported.
      - record: cluster:lag_exporter_blind:info
        expr: |
          group by (cluster_name) (
            (last_over_time(lag_exporter_cluster_up[1d]) unless on (cluster_name) lag_exporter_cluster_up == 1)
            or max by (cluster_name, broker) (lag_exporter_broker_up) == 0
            or cluster:lag_exporter_shards:missing
          )
      - record: group:kafka_consumer_group_up:unreadable
        expr: max by (cluster_name, groupId) (kafka_consumer_group_up) == 0

      # One series for each reader and topic, whichever replica or shard reports it.

      - record: group_topic:kafka_consumer_group_status:not_ok
        expr: max by (cluster_name, groupId, topic) (kafka_consumer_group_status > 1)

      # The urgency of each reader in trouble. The first of these counts:
      #  - what the exporter says;
      #  - the last urgency, if the reader is listed without one;
      #  - the last urgency, if the reader cannot be seen. This looks back only as
      #    far as keep_firing_for, so that it revives no alert of a deleted reader;
      #  - a ticket, if the reader is late and not yet judged.
      # The last line records one 0 when the trouble ends, so that it stays ended.
      - record: group_topic:kafka_consumer_group_urgency:last
        expr: |
          (
            max by (cluster_name, groupId, topic) (kafka_consumer_group_urgency)
            or (
              last_over_time(group_topic:kafka_consumer_group_urgency:last[1h]) > 0
              and on (cluster_name, groupId, topic) (kafka_consumer_group_offsets or kafka_consumer_group_partition_conditions)
            )
            or (
              last_over_time(group_topic:kafka_consumer_group_urgency:last[5m]) > 0
              and on (cluster_name, groupId) group:kafka_consumer_group_up:unreadable
            )
            or (
              last_over_time(group_topic:kafka_consumer_group_urgency:last[5m]) > 0
              and on (cluster_name) cluster:lag_exporter_blind:info
              unless on (cluster_name, groupId) kafka_consumer_group_up
            )
            or sgn(group_topic:kafka_consumer_group_status:not_ok)
          ) > 0
          or (
            0 * (last_over_time(group_topic:kafka_consumer_group_urgency:last[1h]) > 0)
            and on (cluster_name, groupId, topic) kafka_consumer_group_urgency
          )

      # The extra labels of readers that may get an alert. List here any other label
      # that tells your replicas apart. topk picks one set while they disagree.
      - record: group_topic:kafka_consumer_group_labels:info
        expr: |
          topk by (cluster_name, groupId, topic) (1,
            group without (job, instance, pod, container, endpoint) (
              kafka_consumer_group_labels and on (cluster_name, groupId, topic)
              (group_topic:kafka_consumer_group_urgency:last or kafka_consumer_group_partition_conditions)
            )
          )
      - record: group_topic:kafka_consumer_group_urgency:labelled
        expr: |
          group_topic:kafka_consumer_group_labels:info
          * on (cluster_name, groupId, topic) group_left () (group_topic:kafka_consumer_group_urgency:last > 0)
          or on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_urgency:last > 0

      # The one alert of each late reader, named by the first line that applies.
      # Status and cause change during an incident, and a new name or label would
      # be a new page. So an alert that stands keeps its own, from ALERTS.
      - record: group_topic:kafka_consumer_group_page:named
        expr: |
          (
            max without (alertstate) (ALERTS{alertname=~"KafkaConsumerDataExpiring|KafkaConsumerStopped|KafkaConsumerLate"})
            or on (cluster_name, groupId, topic) label_replace(
              group_topic:kafka_consumer_group_urgency:labelled and on (cluster_name, groupId, topic) (
                (kafka_consumer_group_retention_headroom_seconds and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_urgency:last)
                < on (cluster_name, groupId, topic) group_left () max by (cluster_name, groupId, topic) (
                  kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag"}
                  and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_urgency:last
                )
              ),
              "alertname", "KafkaConsumerDataExpiring", "", ""
            )
            or on (cluster_name, groupId, topic) label_replace(
              group_topic:kafka_consumer_group_urgency:labelled
              and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_status:not_ok >= 4 <= 5,
              "alertname", "KafkaConsumerStopped", "", ""
            )
            or on (cluster_name, groupId, topic) label_replace(
              group_topic:kafka_consumer_group_urgency:labelled,
              "alertname", "KafkaConsumerLate", "", ""
            )
          )
          and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_urgency:last == 2
      - record: group_topic:kafka_consumer_group_ticket:named
        expr: |
          (
            max without (alertstate) (ALERTS{alertname=~"KafkaConsumerAbandoned|KafkaConsumerFallingBehind"})
            or on (cluster_name, groupId, topic) label_replace(
              group_topic:kafka_consumer_group_urgency:labelled and on (cluster_name, groupId, topic) (
                group_topic:kafka_consumer_group_status:not_ok >= 4 <= 5
                or kafka_consumer_group_cause{cause=~"no_consumers|stuck_member|dropped_topic|query_not_running|batch_stuck"}
              ),
              "alertname", "KafkaConsumerAbandoned", "", ""
            )
            or on (cluster_name, groupId, topic) label_replace(
              group_topic:kafka_consumer_group_urgency:labelled
              and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_status:not_ok <= 3,
              "alertname", "KafkaConsumerFallingBehind", "", ""
            )
          )
          and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_urgency:last == 1
          unless on (cluster_name, groupId, topic) kafka_consumer_group_cause{cause=~"producer_silent|records_skipped"}

      # Pages for readers. The exporter has already waited, so they have no `for`.

      - alert: KafkaConsumerStopped
        expr: group_topic:kafka_consumer_group_page:named{alertname="KafkaConsumerStopped"}
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has stopped reading {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerstopped'
          # What changes during an incident is in annotations, not labels. %q and
          # urlquery keep a group id from being read as PromQL or as part of a URL.
          <<: &facts
            description: >-
              {{ $reader := printf "{cluster_name=%q, groupId=%q, topic=%q}" $labels.cluster_name $labels.groupId $labels.topic -}}
              Cause: {{ with query (print "kafka_consumer_group_cause" $reader) }}{{ first . | label "cause" }}{{ else }}not known{{ end }}.
              Time lag: {{ with query (print "group_topic:kafka_consumer_group_time_lag_seconds:max" $reader) }}{{ first . | value | humanizeDuration }}{{ else }}not known{{ end }}.
              Limit: {{ with query (print "kafka_consumer_group_time_lag_limit_seconds" $reader) }}{{ first . | value | humanizeDuration }}{{ else }}not known{{ end }}.
              Lag: {{ with query (print "group_topic:kafka_consumer_group_lag:max" $reader) }}{{ first . | value | printf "%.0f" }}{{ else }}not known{{ end }}.
              {{- with query (print "kafka_consumer_group_retention_headroom_seconds" $reader) }} Loses data in: {{ first . | value | humanizeDuration }}.{{ end }}
            exporter_url: &exporter_url >-
              {{ with query (printf "kafka_consumer_group_up{cluster_name=%q, groupId=%q}" $labels.cluster_name $labels.groupId) -}}
              {{ or (query "lag_exporter:setting:exporter" | first | label "url") (first . | label "instance" | print "http://") -}}
              /group?id={{ urlquery $labels.groupId }}{{ with $labels.cluster_name }}&cluster={{ urlquery . }}{{ end }}
              {{- end }}

      - alert: KafkaConsumerLate
        expr: group_topic:kafka_consumer_group_page:named{alertname="KafkaConsumerLate"}
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is late on {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerlate'
          <<: *facts

      - alert: KafkaConsumerDataExpiring
        expr: group_topic:kafka_consumer_group_page:named{alertname="KafkaConsumerDataExpiring"}
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: page
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is about to lose records of {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerdataexpiring'
          <<: *facts

      # Tickets for readers.

      - alert: KafkaConsumerAbandoned
        expr: group_topic:kafka_consumer_group_ticket:named{alertname="KafkaConsumerAbandoned"}
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} seems to have abandoned {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerabandoned'
          <<: *facts

      - alert: KafkaConsumerFallingBehind
        expr: group_topic:kafka_consumer_group_ticket:named{alertname="KafkaConsumerFallingBehind"}
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} is falling behind on {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerfallingbehind'
          <<: *facts

      - alert: KafkaConsumerProducerSilent
        expr: |
          group_topic:kafka_consumer_group_urgency:labelled
          and on (cluster_name, groupId, topic) kafka_consumer_group_cause{cause="producer_silent"}
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'Nothing arrives in {{ $labels.topic }} for {{ printf "%q" $labels.groupId }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerproducersilent'
          <<: *facts

      - alert: KafkaConsumerRecordsSkipped
        expr: |
          group_topic:kafka_consumer_group_urgency:labelled
          and on (cluster_name, groupId, topic) kafka_consumer_group_cause{cause="records_skipped"}
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: critical
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has skipped records of {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerrecordsskipped'
          <<: *facts

      # A position that went back is REWIND for less than a window, so this has no `for`.
      - alert: KafkaConsumerRewound
        expr: |
          group_topic:kafka_consumer_group_urgency:labelled == 1
          and on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_status:not_ok == 6
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has an unexpected position in {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerrewound'
          <<: *facts

      # A live consumer skips the gap at once, so one sighting is enough.
      - alert: KafkaConsumerRecordsExpired
        expr: |
          sgn(group_topic:kafka_consumer_group_urgency:labelled)
          * on (cluster_name, groupId, topic) group_left () max by (cluster_name, groupId, topic) (kafka_consumer_group_expired_records)
        keep_firing_for: 30m
        labels:
          severity: critical
          notify: ticket
        annotations:
          summary: '{{ printf "%q" $labels.groupId }} has lost {{ printf "%.0f" $value }} offsets of {{ $labels.topic }}'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerrecordsexpired'
          <<: *facts

      # Pages for the exporter.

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
        expr: cluster:lag_exporter_shards:missing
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

      # Tickets for the exporter.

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

      # State may be discarded before the first scrape, where increase() would miss it.
      - alert: LagExporterMemoryFailing
        expr: |
          group by (job, instance) (
            lag_exporter_state_last_save_successful == 0
            or lag_exporter_peer_up == 0
            or (lag_exporter_state_discarded_total > 0 unless lag_exporter_state_discarded_total == lag_exporter_state_discarded_total offset 1h)
          )
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'lag_exporter at {{ $labels.instance }} cannot keep what it has learned'
          description: 'It cannot save its state or reach a peer, or it discarded state in the last hour. A reader that it has forgotten gets no new page until it is learned again.'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#lagexportermemoryfailing'

  # These pass over every reader, and the alerts that follow from them wait for
  # five minutes or more, so once a minute is enough.
  - name: lag_exporter totals
    interval: 1m
    rules:
      # One series for each reader and topic, whichever replica or shard reports it.

      - record: group_topic:kafka_consumer_group_lag:max
        expr: max by (cluster_name, groupId, topic) (kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag"})
      - record: group_topic:kafka_consumer_group_time_lag_seconds:max
        expr: max by (cluster_name, groupId, topic) (kafka_consumer_group_ConsumerLagMetrics_Value{name="EstimatedMaxTimeLag"})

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

      - alert: KafkaConsumerUnreadable
        expr: |
          topk by (cluster_name, groupId) (1,
            group without (kind, state, job, instance, pod, container, endpoint) (
              kafka_consumer_group_info and on (cluster_name, groupId) group:kafka_consumer_group_up:unreadable
            )
          )
          and on (cluster_name) lag_exporter_cluster_up == 1
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'The positions of {{ printf "%q" $labels.groupId }} cannot be read'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerunreadable'
          description: 'Its lag is not known. The log of lag_exporter says why.'
          exporter_url: *exporter_url

      - alert: KafkaConsumerLagUnknown
        expr: |
          (
            group_topic:kafka_consumer_group_labels:info
            or on (cluster_name, groupId, topic) group by (cluster_name, groupId, topic) (kafka_consumer_group_partition_conditions)
          )
          and on (cluster_name, groupId, topic) kafka_consumer_group_partition_conditions{condition=~"unknown_end|missing_topic"}
          unless on (cluster_name, groupId, topic) group_topic:kafka_consumer_group_lag:max
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
          notify: ticket
        annotations:
          summary: 'The lag of {{ printf "%q" $labels.groupId }} on {{ $labels.topic }} is not known'
          runbook_url: '{{ query "lag_exporter:setting:runbook" | first | label "url" }}#kafkaconsumerlagunknown'
          description: 'The end of a partition cannot be read, or the topic is not on the cluster.'
          exporter_url: *exporter_url

  # Rates for people and dashboards. No alert reads them, and they are means over
  # five minutes, so they are evaluated less often.
  - name: lag_exporter rates
    interval: 2m
    rules:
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
