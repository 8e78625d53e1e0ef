{{- if .Values.serviceMonitor.enabled }}
{{- $endpoint := .Values.serviceMonitor.endpoint | default dict }}
{{- /* The rules know the exporter by this job, even if it has never answered. */}}
{{- $job := dict "action" "replace" "targetLabel" "job" "replacement" "lag_exporter" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "lag-exporter.metadata" (list . (include "lag-exporter.name" .) .Values.serviceMonitor) }}
spec:
  selector:
    matchLabels: {{- include "lag-exporter.selector" . | nindent 6 }}
  endpoints:
    {{- merge (dict "port" "metrics" "relabelings" (prepend ($endpoint.relabelings | default list) $job)) $endpoint | list | toYaml | nindent 4 }}
{{- end }}
