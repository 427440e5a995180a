apiVersion: v1
kind: Service
metadata:
  {{- include "cloister.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "cloister.selector" . | nindent 4 }}
  ports:
    - { name: http, port: {{ int .Values.http.port }}, targetPort: http }
    {{- if .Values.admin.tls }}
    - { name: admin, port: {{ int .Values.admin.port }}, targetPort: admin }
    {{- end }}
