{{- define "cloister.ingressAnnotations" -}}
nginx.ingress.kubernetes.io/backend-protocol: HTTP{{ if .Values.http.tls }}S{{ end }}
nginx.ingress.kubernetes.io/proxy-body-size: {{ int .Values.http.maxBodyMb }}m
nginx.ingress.kubernetes.io/proxy-buffering: "off"
{{- /* A buffered body would be read, and written to the proxy's disk, before the cell could refuse it. */}}
nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
{{- end }}

{{- if .Values.ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "cloister.metadata" . | nindent 2 }}
  annotations: {{- mergeOverwrite (include "cloister.ingressAnnotations" . | fromYaml) .Values.ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - { secretName: {{ quote . }}, hosts: [{{ quote $.Values.ingress.host }}] }
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "cloister.name" . | quote }}
                port: { name: http }
{{- end }}
