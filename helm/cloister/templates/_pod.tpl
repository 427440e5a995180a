{{/* What the cell's pod and NATS's have in common: the restricted profile, and no access to the cluster's API. */}}
{{- define "cloister.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
  {{- if not (include "cloister.onOpenShift" .) }}
  runAsUser: {{ int .Values.runAs.user }}
  runAsGroup: {{ int .Values.runAs.group }}
  fsGroup: {{ int .Values.runAs.group }}
  {{- end }}
  fsGroupChangePolicy: OnRootMismatch
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ quote . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "cloister.container" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Takes the root, and a size. */}}
{{- define "cloister.claim" -}}
volumeClaimTemplates:
  - metadata: { name: data }
    spec:
      accessModes: [ReadWriteOnce]
      {{- with (first .).Values.persistence.storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: { storage: {{ last . | quote }} }
{{- end }}

{{- define "cloister.probe" -}}
port: http
scheme: HTTP{{ if .Values.http.tls }}S{{ end }}
{{- end }}
