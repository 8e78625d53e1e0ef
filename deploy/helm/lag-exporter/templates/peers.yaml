{{- range $shard := until (int .Values.shards) }}
{{- $name := include "lag-exporter.shardName" (list $ $shard) }}
{{- $selector := include "lag-exporter.shardSelector" (list $ $shard) }}
---
apiVersion: v1
kind: Service
{{ include "lag-exporter.metadata" (list $ (printf "%s-peers" $name) dict) }}
spec:
  clusterIP: None
  # A pod that is stopping must stay in the name until it has handed over.
  publishNotReadyAddresses: true
  selector: {{- $selector | nindent 4 }}
  ports:
    # Not named metrics, so that the ServiceMonitor does not scrape each pod twice.
    - {name: peers, port: {{ int $.Values.web.port }}, targetPort: metrics}
{{- if gt (int $.Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "lag-exporter.metadata" (list $ $name dict) }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
