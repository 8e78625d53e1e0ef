{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $groups := list }}
{{- range $path := ternary (list "files/rules.yml" "files/thresholds.yml") (list "files/rules.yml") .thresholds }}
{{- $file := $.Files.Get $path | fromYaml }}
{{- if not $file.groups }}
{{- fail (printf "%s is not a link; clone with git -c core.symlinks=true, or use a packaged chart" $path) }}
{{- end }}
{{- $groups = concat $groups $file.groups }}
{{- end }}
{{- $alertLabels := merge (dict) .alertLabels (dict "namespace" $.Release.Namespace) }}
{{- $settings := dict }}
{{- range $groups }}
{{- range .rules }}
{{- if .alert }}
{{- $_ := merge .labels $alertLabels }}
{{- else if hasPrefix "lag_exporter:setting:" .record }}
{{- $_ := set $settings (trimPrefix "lag_exporter:setting:" .record) . }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .settings (not .thresholds) }}
{{- fail "prometheusRule.settings changes the fixed thresholds; set prometheusRule.thresholds to true, or remove it" }}
{{- end }}
{{- $thresholds := omit $settings "runbook" "exporter" }}
{{- range $name, $value := .settings }}
{{- if not (hasKey $thresholds $name) }}
{{- fail (printf "prometheusRule.settings.%s is unknown; the settings are %s" $name (keys $thresholds | sortAlpha | join ", ")) }}
{{- end }}
{{- $_ := set (get $thresholds $name) "expr" (printf "vector(%d)" (int64 $value)) }}
{{- end }}
{{- with .runbookURL }}{{ $_ := set $settings.runbook.labels "url" . }}{{ end }}
{{- with .exporterURL }}{{ $_ := set $settings.exporter.labels "url" (trimSuffix "/" .) }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "lag-exporter.metadata" (list $ (include "lag-exporter.name" $) .) }}
spec: {{- toYaml (dict "groups" $groups) | nindent 2 }}
{{- end }}
{{- end }}
