{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "lag-exporter.metadata" (list . (include "lag-exporter.serviceAccount" .) .Values.serviceAccount) }}
automountServiceAccountToken: false
{{- end }}
