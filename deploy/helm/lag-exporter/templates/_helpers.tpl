{{/* Cut at 52 characters, which leaves room for a shard and a suffix. */}}
{{- define "lag-exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{/* A Service cannot become headless, so that of the shards has a name of its own. */}}
{{- define "lag-exporter.service" -}}
{{- include "lag-exporter.name" . }}{{ if gt (int .Values.shards) 1 }}-shards{{ end -}}
{{- end -}}

{{- define "lag-exporter.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (ternary (include "lag-exporter.name" .) "default" .Values.serviceAccount.create) -}}
{{- end -}}

{{- define "lag-exporter.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* These two take the root and a shard's index. Without shards, they add nothing to the release's own. */}}
{{- define "lag-exporter.shardName" -}}
{{- include "lag-exporter.name" (first .) }}{{ if gt (int (first .).Values.shards) 1 }}-{{ last . }}{{ end -}}
{{- end -}}

{{- define "lag-exporter.shardSelector" -}}
{{- include "lag-exporter.selector" (first .) }}
{{- if gt (int (first .).Values.shards) 1 }}
lag-exporter/shard: {{ last . | quote }}
{{- end }}
{{- end -}}

{{/* Takes the root, the object's name, and the values that may give it labels and annotations. */}}
{{- define "lag-exporter.metadata" -}}
{{- $root := index . 0 }}{{ $values := index . 2 -}}
metadata:
  name: {{ index . 1 | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- merge (include "lag-exporter.selector" $root | fromYaml) (dict "app.kubernetes.io/managed-by" $root.Release.Service) ($values.labels | default dict) | toYaml | nindent 4 }}
  {{- with $values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{/* Takes the root and a path. */}}
{{- define "lag-exporter.probe" -}}
{{- if (first .).Values.web.configSecret -}}
tcpSocket: {port: metrics}
{{- else -}}
httpGet: {port: metrics, path: {{ last . }}}
{{- end }}
timeoutSeconds: 5
{{- end -}}
