{{/* Takes a URL. "true" if calling it leaves the pod. */}}
{{- define "cloister.remote" -}}
{{ if and . (not (regexMatch `^https?://(localhost|127(\.\d+){3}|\[::1\])([:/]|$)` .)) }}true{{ end }}
{{- end }}

{{/*
Takes the root, a list of rules, its name, whether the cell may use it, and the setting that cannot work without it.
*/}}
{{- define "cloister.rules" -}}
{{- $rules := index . 1 }}{{ $name := index . 2 }}
{{- if and (index . 4) (not $rules) }}
{{- fail (printf "%s needs a rule in networkPolicy.egress.%s, or the cell cannot reach it." (index . 4) $name) }}
{{- end }}
{{- if and (index . 3) $rules }}
{{- range $rules }}{{ include "cloister.requireInside" (list (first $) .to (print "networkPolicy.egress." $name)) }}{{ end }}
{{- toYaml $rules | nindent 0 }}
{{- end }}
{{- end }}

{{/* Takes the root, a list of peers, and its name. */}}
{{- define "cloister.requireInside" -}}
{{- $private := `^(10\.[\d.]+/([89]|[1-3]\d)|172\.(1[6-9]|2\d|3[01])\.[\d.]+/(1[2-9]|[23]\d)|192\.168\.[\d.]+/(1[6-9]|[23]\d)|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.[\d.]+/[1-3]\d|(?i:f[cd][\da-f]{2}:.*)/([7-9]|[1-9]\d+)|[\d.]+/32|.*:.*/128)$` }}
{{- range index . 1 }}
{{- if ne (first $).Values.cell.tier "full" }}
{{- if and .ipBlock (not (regexMatch $private .ipBlock.cidr)) }}
{{- fail (printf "%s admits %s, which is a way out. Below the full tier, give a private range or a single address." (last $) .ipBlock.cidr) }}
{{- end }}
{{- if and (kindIs "map" .namespaceSelector) (not (concat (values .namespaceSelector) (values (.podSelector | default dict)) | compact)) }}
{{- fail (printf "%s admits every pod in the cluster, a proxy too. Below the full tier, select a namespace or pods." (last $)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The cell's rules, without DNS. */}}
{{- define "cloister.egress" -}}
{{- $hosted := false }}{{ $runtime := "" }}{{ $outside := false }}{{ $vendor := "" }}
{{- range concat .Values.providers .Values.toolServers }}
{{- if .selfHosted }}
{{- $hosted = true }}{{ if include "cloister.remote" .url }}{{ $runtime = .name }}{{ end }}
{{- else if eq $.Values.cell.tier "full" }}
{{- $outside = true }}{{ if include "cloister.remote" .url }}{{ $vendor = .name }}{{ end }}
{{- end }}
{{- end }}
{{- if .Values.nats.enabled }}
- to:
    - podSelector:
        matchLabels: {{- include "cloister.natsSelector" . | nindent 10 }}
  ports: [{ port: {{ int .Values.nats.port }}, protocol: TCP }]
{{- end }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.nats "nats" .Values.fabric.nats (and .Values.fabric.nats "fabric.nats")) }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.stores "stores" .Values.store (and .Values.store "store")) }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.identity "identity" .Values.oidc (and .Values.oidc "oidc")) }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.collector "collector" .Values.otlpEndpoint (and .Values.otlpEndpoint "otlpEndpoint")) }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.runtimes "runtimes" $hosted $runtime) }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.vendors "vendors" $outside $vendor) }}
{{- end }}

{{- define "cloister.dns" -}}
{{- if kindIs "slice" .Values.networkPolicy.egress.dns }}
{{- include "cloister.rules" (list . .Values.networkPolicy.egress.dns "dns" true "") }}
{{- else if include "cloister.onOpenShift" . }}
- to:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: openshift-dns }
  ports: [{ port: 5353, protocol: UDP }, { port: 5353, protocol: TCP }]
{{- else }}
- to:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: kube-system }
      podSelector:
        matchLabels: { k8s-app: kube-dns }
  ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
{{- end }}
{{- end }}
