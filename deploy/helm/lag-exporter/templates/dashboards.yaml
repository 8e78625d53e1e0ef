{{- if .Values.dashboards.enabled }}
{{- range $path, $text := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
{{ include "lag-exporter.metadata" (list $ (printf "%s-%s" (include "lag-exporter.name" $) (base $path | trimSuffix ".json" | replace "_" "-")) $.Values.dashboards) }}
data:
  {{- /* The sidecar puts every chart's dashboards in one folder, by this name. */}}
  lag_exporter-{{ base $path }}: | {{- toString $text | trim | nindent 4 }}
{{- else }}
{{- fail "files/dashboards is not a link; clone with git -c core.symlinks=true, or use a packaged chart" }}
{{- end }}
{{- end }}
