{{- define "cloister.cellYaml" -}}
cell:
  id: {{ include "cloister.id" . | quote }}
  {{- with .Values.cell.region }}
  region: {{ quote . }}
  {{- end }}
  {{- with .Values.cell.clearance }}
  clearance: {{ quote . }}
  {{- end }}
  tier: {{ quote .Values.cell.tier }}
  dataDir: /var/lib/cloister
http:
  listen: "0.0.0.0:{{ int .Values.http.port }}"
  {{- if .Values.http.publicUrl }}
  publicUrl: {{ quote .Values.http.publicUrl }}
  {{- else if .Values.ingress.enabled }}
  publicUrl: "http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}"
  {{- else if include "cloister.inFabric" . }}
  {{- /* Other cells send clients here, so it must not be loopback. */}}
  publicUrl: "http{{ if .Values.http.tls }}s{{ end }}://{{ include "cloister.name" . }}.{{ .Release.Namespace }}.svc:{{ int .Values.http.port }}"
  {{- end }}
  {{- with .Values.http.tls }}
  tls: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- if kindIs "bool" .Values.http.adminKeys }}
  adminKeys: {{ .Values.http.adminKeys }}
  {{- end }}
  maxBodyMb: {{ int .Values.http.maxBodyMb }}
  drainSeconds: {{ int .Values.http.drainSeconds }}
admin:
  listen: "{{ if .Values.admin.tls }}0.0.0.0{{ else }}127.0.0.1{{ end }}:{{ int .Values.admin.port }}"
  {{- with .Values.admin.tls }}
  tls: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if include "cloister.inFabric" . }}
fabric:
  {{- if .Values.nats.enabled }}
  nats: ["nats://{{ include "cloister.name" . }}-nats:{{ int .Values.nats.port }}"]
  userEnv: NATS_USER
  passwordEnv: NATS_PASSWORD
  {{- /* The cell cannot count servers that do not advertise themselves to clients. */}}
  {{- if and (not .Values.fabric.copies) (ge (len .Values.nats.cluster.routes) 3) }}
  copies: 3
  {{- end }}
  {{- end }}
  {{- with .Values.fabric }}{{ toYaml . | nindent 2 }}{{ end }}
{{- else }}
policy: {{ if kindIs "string" .Values.policy }}{{ quote .Values.policy }}{{ else }}./policy.yaml{{ end }}
{{- end }}
{{- with .Values.oidc }}
oidc: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.store }}
store: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.providers }}
providers: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.models }}
models: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.cascade }}
cascade: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.toolServers }}
toolServers: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.inference }}
inference: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.trust.modelKeys }}
trust:
  modelKeys: {{- toYaml . | nindent 4 }}
{{- end }}
logLevel: {{ .Values.logLevel }}
{{- end }}

{{- define "cloister.env" -}}
- { name: CLOISTER_CONFIG, value: /etc/cloister/cell.yaml }
- { name: HOME, value: /tmp }
{{- with .Values.privateCa }}
- { name: NODE_EXTRA_CA_CERTS, value: {{ quote . }} }
{{- end }}
{{- if .Values.nats.enabled }}
- { name: NATS_USER, value: cell }
- name: NATS_PASSWORD
  valueFrom:
    secretKeyRef: { name: {{ quote .Values.nats.passwordSecret }}, key: password }
{{- end }}
{{- if .Values.metrics.enabled }}
- { name: OTEL_METRICS_EXPORTER, value: "prometheus{{ if .Values.otlpEndpoint }},otlp{{ end }}" }
- { name: OTEL_EXPORTER_PROMETHEUS_HOST, value: 0.0.0.0 }
- { name: OTEL_EXPORTER_PROMETHEUS_PORT, value: "{{ int .Values.metrics.port }}" }
{{- end }}
{{- with .Values.otlpEndpoint }}
- { name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }} }
{{- end }}
{{- range $name, $value := .Values.env }}
- { name: {{ quote $name }}, value: {{ quote $value }} }
{{- end }}
{{- range $name, $source := .Values.secretEnv }}
- name: {{ quote $name }}
  valueFrom:
    secretKeyRef: { name: {{ quote $source.secret }}, key: {{ quote $source.key }} }
{{- end }}
{{- end }}

{{/* Each /secrets/NAME and /configmaps/NAME that a setting's path starts with, with spaces between. */}}
{{- define "cloister.namedFolders" -}}
{{- $folders := list }}
{{- range regexFindAll `[\s"'=]/(secrets|configmaps)/[a-z0-9.-]+/` (print (include "cloister.cellYaml" .) (include "cloister.env" .)) -1 }}
{{- $folders = append $folders (substr 1 (sub (len .) 1 | int) .) }}
{{- end }}
{{- $folders | uniq | sortAlpha | join " " }}
{{- end }}

{{- define "cloister.mounts" -}}
- { name: config, mountPath: /etc/cloister, readOnly: true }
- { name: data, mountPath: /var/lib/cloister }
- { name: tmp, mountPath: /tmp }
- { name: shm, mountPath: /dev/shm }
{{- if .Values.keysSecret }}
- { name: keys, mountPath: {{ if .Values.maintenance }}/keys{{ else }}/var/lib/cloister/keys{{ end }}, readOnly: true }
{{- end }}
{{- range $at, $folder := include "cloister.namedFolders" . | splitList " " | compact }}
- { name: files-{{ $at }}, mountPath: {{ $folder }}, readOnly: true }
{{- end }}
{{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}
