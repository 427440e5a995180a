{{/* A StatefulSet's name may have 52 characters, and NATS's adds five. */}}
{{- define "cloister.name" -}}
{{ .Values.fullnameOverride | default .Release.Name | replace "." "-" | trunc 47 | trimSuffix "-" }}
{{- end }}

{{- define "cloister.id" -}}
{{ .Values.cell.id | default .Release.Name }}
{{- end }}

{{- define "cloister.selector" -}}
app.kubernetes.io/name: cloister
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cloister.natsSelector" -}}
app.kubernetes.io/name: cloister-nats
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root, and the name of a selector's template. */}}
{{- define "cloister.labels" -}}
{{ include (last .) (first .) }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
helm.sh/chart: {{ printf "cloister-%s" (first .).Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "cloister.metadata" -}}
name: {{ include "cloister.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "cloister.labels" (list . "cloister.selector") | nindent 2 }}
{{- end }}

{{- define "cloister.natsMetadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "cloister.labels" (list . "cloister.natsSelector") | nindent 2 }}
{{- end }}

{{- define "cloister.registry" -}}
{{ with .Values.image.registry }}{{ trimSuffix "/" . }}/{{ end }}
{{- end }}

{{- define "cloister.image" -}}
{{ include "cloister.registry" . }}{{ .Values.image.repository }}:
{{- .Values.image.tag | default (print .Chart.AppVersion (ternary "-cuda" "" (gt (int .Values.gpu.count) 0))) }}
{{- with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* These give "true" or nothing. */}}
{{- define "cloister.inFabric" -}}
{{ if or .Values.nats.enabled .Values.fabric.nats }}true{{ end }}
{{- end }}

{{- define "cloister.onOpenShift" -}}
{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{- define "cloister.monitored" -}}
{{ if and .Values.metrics.enabled .Values.metrics.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor") }}true{{ end }}
{{- end }}

{{/* Each once, with spaces between. */}}
{{- define "cloister.bundles" -}}
{{- $names := list }}
{{- range .Values.models }}{{ $names = append $names .bundle }}{{ end }}
{{- $names | compact | uniq | join " " }}
{{- end }}
