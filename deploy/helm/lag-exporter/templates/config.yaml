{{- /* A Secret, in case a password or a webhook's URL was written in place. */ -}}
{{- with .Values.config -}}
apiVersion: v1
kind: Secret
{{ include "lag-exporter.metadata" (list $ (printf "%s-config" (include "lag-exporter.name" $)) dict) }}
stringData:
  config.yml: | {{- toYaml . | nindent 4 }}
{{- end }}
