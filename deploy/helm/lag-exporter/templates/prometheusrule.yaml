{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $file := $.Files.Get "files/rules.yml" | fromYaml }}
{{- if not $file.groups }}
{{- fail "files/rules.yml is not a link; clone with git -c core.symlinks=true, or use a packaged chart" }}
{{- end }}
{{- $settings := dict }}
{{- range (first $file.groups).rules }}
{{- if hasPrefix "lag_exporter:setting:" (.record | default "") }}
{{- $_ := set $settings (trimPrefix "lag_exporter:setting:" .record) . }}
{{- end }}
{{- end }}
{{- $thresholds := omit $settings "runbook" }}
{{- range $name, $value := .settings }}
{{- if not (hasKey $thresholds $name) }}
{{- fail (printf "prometheusRule.settings.%s is unknown; the settings are %s" $name (keys $thresholds | sortAlpha | join ", ")) }}
{{- end }}
{{- $_ := set (get $thresholds $name) "expr" (printf "vector(%d)" (int64 $value)) }}
{{- end }}
{{- with .runbookURL }}{{ $_ := set $settings.runbook.labels "url" . }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "lag-exporter.metadata" (list $ (include "lag-exporter.name" $) .) }}
spec: {{- toYaml $file | nindent 2 }}
{{- end }}
{{- end }}
