{{- if .Values.metrics.enabled }}
{{- /* Apart from the API's Service, which may be a load balancer, and which drops a pod that is not ready. */ -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "cloister.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cloister.labels" (list . "cloister.selector") | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "cloister.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ int .Values.metrics.port }}, targetPort: metrics }
{{- end }}
{{- if include "cloister.monitored" . }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "cloister.metadata" . | nindent 2 }}
    {{- with .Values.metrics.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "cloister.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      path: /metrics
      interval: {{ .Values.metrics.serviceMonitor.interval }}
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ quote .Values.metrics.serviceMonitor.job }} }
{{- end }}
