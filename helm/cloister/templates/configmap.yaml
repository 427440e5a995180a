apiVersion: v1
kind: ConfigMap
metadata: {{- include "cloister.metadata" . | nindent 2 }}
data:
  cell.yaml: | {{- include "cloister.cellYaml" . | nindent 4 }}
  {{- if not (or (include "cloister.inFabric" .) (kindIs "string" .Values.policy)) }}
  policy.yaml: |
    {{- with .Values.policy }}{{ toYaml . | nindent 4 }}{{ else }}
    workspaces: []
    {{- end }}
  {{- end }}
  {{- with .Values.certificate }}
  certificate.json: {{ toJson . }}
  {{- end }}
