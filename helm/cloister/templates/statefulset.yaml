{{- $bundles := include "cloister.bundles" . | splitList " " | compact }}
{{- $imports := and $bundles (or .Values.bundles.claim .Values.bundles.image) (not .Values.maintenance) }}
{{- $enrols := and (include "cloister.inFabric" .) (not .Values.keysSecret) (not .Values.maintenance) -}}
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "cloister.metadata" . | nindent 2 }}
spec:
  replicas: {{ if .Values.maintenance }}1{{ else }}{{ int .Values.replicas }}{{ end }}
  serviceName: {{ include "cloister.name" . | quote }}
  {{- /* Otherwise a pod that is not ready, such as one that waits for its certificate, is never replaced. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "cloister.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
        {{- include "cloister.selector" . | nindent 8 }}
      annotations:
        {{- /* Not of the policy, which the cell reloads. */}}
        checksum/config: {{ print (include "cloister.cellYaml" .) .Values.certificate | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "cloister.pod" . | nindent 6 }}
      {{- /* After the drain, 15 seconds are for the last receipts and spans. */}}
      terminationGracePeriodSeconds: {{ add .Values.preStopSeconds .Values.http.drainSeconds 15 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .Values.affinity }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      {{- else if .Values.store }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "cloister.selector" . | nindent 20 }}
      {{- end }}
      {{- if or $imports $enrols }}
      initContainers:
        {{- if $imports }}
        - name: models
          image: {{ .Values.bundles.image | default (include "cloister.image" .) | quote }}
          {{- include "cloister.container" . | nindent 10 }}
          command: [/bin/sh, -ec, 'for name; do cloister model import "/bundles/$name" --name "$name" --yes; done', import]
          args: {{ toJson $bundles }}
          env:
            - { name: CLOISTER_CONFIG, value: /etc/cloister/cell.yaml }
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            {{- include "cloister.mounts" . | nindent 12 }}
            {{- if .Values.bundles.claim }}
            - { name: bundles, mountPath: /bundles, readOnly: true }
            {{- end }}
        {{- end }}
        {{- if $enrols }}
        - name: enroll
          image: {{ include "cloister.image" . | quote }}
          {{- include "cloister.container" . | nindent 10 }}
          command: [cloister, fabric, await, /etc/cloister/certificate.json]
          env: {{- include "cloister.env" . | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts: {{- include "cloister.mounts" . | nindent 12 }}
        {{- end }}
      {{- end }}
      containers:
        - name: cell
          image: {{ include "cloister.image" . | quote }}
          {{- include "cloister.container" . | nindent 10 }}
          {{- if .Values.maintenance }}
          command:
            - /bin/sh
            - -ec
            - |
              {{- if .Values.keysSecret }}
              # A restore or a rotation writes a new key. It stays on the volume until it has been put in the Secret.
              umask 077; cd /var/lib/cloister
              rmdir keys 2>/dev/null || true; mkdir -p keys
              for key in /keys/*; do [ -e ".$key" ] || cat "$key" > ".$key"; done
              {{- end }}
              trap 'exit 0' TERM; echo The cell is stopped for maintenance.
              while true; do sleep 1; done
          {{- else }}
          command: [cloister, serve, --config, /etc/cloister/cell.yaml]
          startupProbe:
            httpGet:
              path: /healthz
              {{- include "cloister.probe" . | nindent 14 }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 .Values.startupSeconds) 2 }}
          {{- /* Not /readyz: a restart does not bring back a store or NATS. */}}
          livenessProbe:
            httpGet:
              path: /healthz
              {{- include "cloister.probe" . | nindent 14 }}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
          readinessProbe:
            httpGet:
              path: /readyz
              {{- include "cloister.probe" . | nindent 14 }}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          lifecycle:
            preStop:
              exec:
                command: [/bin/sh, -c, "sleep {{ int .Values.preStopSeconds }}"]
          env: {{- include "cloister.env" . | nindent 12 }}
          ports:
            - { name: http, containerPort: {{ int .Values.http.port }} }
            {{- if .Values.admin.tls }}
            - { name: admin, containerPort: {{ int .Values.admin.port }} }
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - { name: metrics, containerPort: {{ int .Values.metrics.port }} }
            {{- end }}
          {{- $resources := deepCopy .Values.resources }}
          {{- if .Values.gpu.count }}
          {{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource (int .Values.gpu.count))) }}
          {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
          volumeMounts: {{- include "cloister.mounts" . | nindent 12 }}
      volumes:
        - name: config
          configMap: { name: {{ include "cloister.name" . | quote }} }
        - { name: tmp, emptyDir: {} }
        - { name: shm, emptyDir: { medium: Memory } }
        {{- if not .Values.persistence.enabled }}
        - { name: data, emptyDir: {} }
        {{- else if .Values.persistence.existingClaim }}
        - name: data
          persistentVolumeClaim: { claimName: {{ quote .Values.persistence.existingClaim }} }
        {{- end }}
        {{- with .Values.keysSecret }}
        - name: keys
          secret: { secretName: {{ quote . }}, defaultMode: 288 }
        {{- end }}
        {{- if and $imports .Values.bundles.claim }}
        - name: bundles
          persistentVolumeClaim: { claimName: {{ quote .Values.bundles.claim }}, readOnly: true }
        {{- end }}
        {{- range $at, $folder := include "cloister.namedFolders" . | splitList " " | compact }}
        - name: files-{{ $at }}
          {{- if hasPrefix "/secrets/" $folder }}
          secret: { secretName: {{ base $folder | quote }}, defaultMode: 288 }
          {{- else }}
          configMap: { name: {{ base $folder | quote }} }
          {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
  {{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
  {{- include "cloister.claim" (list . .Values.persistence.size) | nindent 2 }}
  {{- end }}
