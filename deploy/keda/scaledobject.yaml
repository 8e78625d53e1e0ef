# Scales the Deployment "billing" on the lag of its group. Needs KEDA 2.17 or later.
#
# The exporter leaves out a lag that it does not know, so no series never means no
# lag. Do not add `or vector(0)` to the query.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
spec:
  scaleTargetRef:
    name: billing
  # Kafka forgets a group that stays empty, and then no series could wake it.
  minReplicaCount: 1
  maxReplicaCount: 12 # at most the topic's partitions
  # While the lag is unknown, never scale down.
  fallback:
    failureThreshold: 3
    replicas: 2
    behavior: currentReplicasIfHigher
  triggers:
    # One trigger for each topic: a sum over topics would hide that one is missing.
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        # max, because two exporters may report the group. With several clusters, add cluster_name.
        query: max(kafka_consumer_group_ConsumerLagMetrics_Value{name="SumOffsetLag", groupId="billing", topic="orders"})
        threshold: "1000" # offsets for each replica
        ignoreNullValues: "false" # an empty answer is an error; by default KEDA takes it for 0
