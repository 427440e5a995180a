{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "cloister.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "cloister.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: {{ int .Values.http.port }}, protocol: TCP }]
      {{- with .Values.networkPolicy.from.http }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.admin.tls }}
    - ports: [{ port: {{ int .Values.admin.port }}, protocol: TCP }]
      {{- with .Values.networkPolicy.from.admin }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    {{- if .Values.metrics.enabled }}
    - ports: [{ port: {{ int .Values.metrics.port }}, protocol: TCP }]
      {{- with .Values.networkPolicy.from.metrics }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with include "cloister.egress" . | trim }}
  egress:
    {{- nindent 4 . }}
    {{- include "cloister.dns" $ | trim | nindent 4 }}
  {{- else }}
  egress: []
  {{- end }}
{{- end }}
