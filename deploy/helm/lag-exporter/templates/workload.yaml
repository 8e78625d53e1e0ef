{{- $name := include "lag-exporter.name" . }}
{{- $shards := int .Values.shards }}
{{- $sharded := gt $shards 1 }}
{{- if not (and .Values.image.repository .Values.image.tag) }}
{{- fail "set image.repository and image.tag to an image that you built from the Dockerfile" }}
{{- end }}
{{- if not (or .Values.config.clusters .Values.extraArgs .Values.env .Values.envFrom) }}
{{- fail "name the brokers, as in --set config.clusters[0].servers=kafka:9092" }}
{{- end }}
{{- $exclusive := and .Values.state.existingClaim (not .Values.state.readWriteMany) }}
{{- if and $exclusive (or $sharded (gt (int .Values.replicas) 1)) }}
{{- fail "several pods can share state.existingClaim only if it is ReadWriteMany; if it is, set state.readWriteMany" }}
{{- end }}
{{- range $shard := until $shards }}
{{- $shardName := include "lag-exporter.shardName" (list $ $shard) }}
{{- $selector := include "lag-exporter.shardSelector" (list $ $shard) }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "lag-exporter.metadata" (list . $shardName dict) }}
spec:
  replicas: {{ int .Values.replicas }}
  {{- if $exclusive }}
  # The claim may be unable to serve two nodes at once. The state file carries the memory over.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- else }}
  # A new pod takes the memory from the old ones, and is scraped, before one of those stops.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 60
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge ($selector | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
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
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- $selector | nindent 20 }}
      {{- end }}
      containers:
        - name: lag-exporter
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --web.listen-address=:{{ int .Values.web.port }}
            - --state.dir=/var/lib/lag_exporter
            - --peer={{ $shardName }}-peers:{{ int .Values.web.port }}
            {{- with .Values.web.peerUsername }}
            - {{ printf "--peer.username=%s" . | quote }}
            - --peer.password-file=/etc/lag_exporter/web/peer-password
            {{- end }}
            {{- if .Values.web.configSecret }}
            - --web.config.file=/etc/lag_exporter/web/web.yml
            {{- end }}
            {{- if .Values.config }}
            - --config.file=/etc/lag_exporter/config/config.yml
            {{- end }}
            {{- if $sharded }}
            - --shard={{ $shard }}/{{ $shards }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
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
            - {name: lag-exporter-state, mountPath: /var/lib/lag_exporter}
            {{- range $i, $folder := keys $mounted | sortAlpha }}
            - {name: secret-{{ $i }}, mountPath: /etc/lag_exporter/{{ $folder }}, readOnly: true}
            {{- end }}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: lag-exporter-state
          {{- with .Values.state.existingClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {} # outlasts a restart of the container
          {{- end }}
        {{- range $i, $folder := keys $mounted | sortAlpha }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ get $mounted $folder | quote }}, defaultMode: 288} # 0440
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- end }}
