{{- $name := include "lag-exporter.name" . }}
{{- $shards := int .Values.shards }}
{{- $sharded := gt $shards 1 }}
{{- if not (and .Values.image.repository .Values.image.tag) }}
{{- fail "set image.repository and image.tag to an image that you built from the Dockerfile" }}
{{- end }}
{{- if not (or .Values.config.clusters .Values.extraArgs .Values.env .Values.envFrom) }}
{{- fail "name the brokers, as in --set config.clusters[0].servers=kafka:9092" }}
{{- end }}
{{- if and $sharded (semverCompare "<1.28.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "shards needs Kubernetes 1.28 or later, which labels each pod with its index" }}
{{- end -}}
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $sharded }}
{{ include "lag-exporter.metadata" (list . $name dict) }}
spec:
  replicas: {{ $shards }}
  {{- if $sharded }}
  serviceName: {{ include "lag-exporter.service" . | quote }}
  podManagementPolicy: Parallel
  {{- end }}
  selector:
    matchLabels: {{- include "lag-exporter.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "lag-exporter.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" (toYaml .Values.config | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "lag-exporter.serviceAccount" . | quote }}
      # The exporter never calls Kubernetes. IRSA mounts a token of its own.
      automountServiceAccountToken: false
      # The links of a Service named lag-exporter would start with LAG_EXPORTER_, as flags do.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with index $.Values $key }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: lag-exporter
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --web.listen-address=:{{ int .Values.web.port }}
            {{- if .Values.web.configSecret }}
            - --web.config.file=/etc/lag_exporter/web/web.yml
            {{- end }}
            {{- if .Values.config }}
            - --config.file=/etc/lag_exporter/config/config.yml
            {{- end }}
            {{- if $sharded }}
            - --shard=$(POD_INDEX)/{{ $shards }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if $sharded }}
            - name: POD_INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['apps.kubernetes.io/pod-index']
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFrom }}
          envFrom: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.web.port }}}
          # Neither probe depends on Kafka: an outage must not restart the exporter or end its scrapes.
          livenessProbe: {{- include "lag-exporter.probe" (list . "/-/healthy") | nindent 12 }}
          readinessProbe: {{- include "lag-exporter.probe" (list . "/-/ready") | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          {{- $mounted := dict }}
          {{- if .Values.config }}{{ $_ := set $mounted "config" (printf "%s-config" $name) }}{{ end }}
          {{- with .Values.web.configSecret }}{{ $_ := set $mounted "web" . }}{{ end }}
          {{- range .Values.secrets }}{{ $_ := set $mounted (printf "secrets/%s" .) . }}{{ end }}
          volumeMounts:
            {{- range $i, $folder := keys $mounted | sortAlpha }}
            - {name: secret-{{ $i }}, mountPath: /etc/lag_exporter/{{ $folder }}, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- range $i, $folder := keys $mounted | sortAlpha }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ get $mounted $folder | quote }}, defaultMode: 288} # 0440
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
