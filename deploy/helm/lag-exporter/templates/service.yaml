apiVersion: v1
kind: Service
{{ include "lag-exporter.metadata" (list . (include "lag-exporter.service" .) .Values.service) }}
spec:
  {{- if gt (int .Values.shards) 1 }}
  clusterIP: None # each shard must be scraped
  {{- end }}
  selector: {{- include "lag-exporter.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.web.port }}, targetPort: metrics}
