{{- if .Values.nats.enabled }}
{{- $name := print (include "cloister.name" .) "-nats" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  {{- include "cloister.natsMetadata" . | nindent 2 }}
data:
  nats.conf: | {{- include "cloister.natsConf" . | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  {{- include "cloister.natsMetadata" . | nindent 2 }}
spec:
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "cloister.natsSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "cloister.natsSelector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "cloister.natsConf" . | sha256sum | quote }}
    spec:
      {{- include "cloister.pod" . | nindent 6 }}
      containers:
        - name: nats
          image: "{{ include "cloister.registry" . }}{{ .Values.nats.repository }}:{{ .Values.nats.tag }}"
          {{- include "cloister.container" . | nindent 10 }}
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.nats.passwordSecret }}, key: password }
            {{- /* NATS parses a variable's value, and would take 12ab for a bad number. */}}
            - { name: QUOTED_PASSWORD, value: "'$(PASSWORD)'" }
          ports:
            - { name: client, containerPort: {{ int .Values.nats.port }} }
            - { name: monitor, containerPort: {{ int .Values.nats.monitorPort }} }
            {{- if .Values.nats.cluster.routes }}
            - { name: cluster, containerPort: {{ int .Values.nats.cluster.port }} }
            {{- end }}
          {{- /* Neither asks for a quorum, which would make each region's server wait for the others. */}}
          livenessProbe:
            httpGet: { path: /varz, port: monitor }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /varz, port: monitor }
            periodSeconds: 5
          resources: {{- toYaml .Values.nats.resources | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/nats, readOnly: true }
            - { name: data, mountPath: /data }
            {{- if .Values.nats.cluster.routes }}
            - { name: tls, mountPath: /etc/nats-tls, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ $name }} }
        {{- if .Values.nats.cluster.routes }}
        - name: tls
          secret: { secretName: {{ quote .Values.nats.cluster.tlsSecret }}, defaultMode: 288 }
        {{- end }}
  {{- include "cloister.claim" (list . .Values.nats.size) | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  {{- include "cloister.natsMetadata" . | nindent 2 }}
spec:
  selector: {{- include "cloister.natsSelector" . | nindent 4 }}
  ports:
    - { name: client, port: {{ int .Values.nats.port }}, targetPort: client }
{{- if .Values.nats.cluster.routes }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-routes
  {{- include "cloister.natsMetadata" . | nindent 2 }}
  {{- with .Values.nats.cluster.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.nats.cluster.service.type }}
  {{- /* Keeps a peer's own address, which the NetworkPolicy asks for. */}}
  {{- if ne .Values.nats.cluster.service.type "ClusterIP" }}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "cloister.natsSelector" . | nindent 4 }}
  ports:
    - { name: cluster, port: {{ int .Values.nats.cluster.port }}, targetPort: cluster }
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  {{- include "cloister.natsMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "cloister.natsSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "cloister.selector" . | nindent 14 }}
      ports: [{ port: {{ int .Values.nats.port }}, protocol: TCP }]
  {{- if .Values.nats.cluster.routes }}
    {{- include "cloister.requireInside" (list . .Values.nats.cluster.peers "nats.cluster.peers") }}
    - from: {{- toYaml .Values.nats.cluster.peers | nindent 8 }}
      ports: [{ port: {{ int .Values.nats.cluster.port }}, protocol: TCP }]
  egress:
    {{- $ports := list (int .Values.nats.cluster.port) }}
    {{- range .Values.nats.cluster.routes }}{{ $ports = append $ports (splitList ":" . | last | int) }}{{ end }}
    - to: {{- toYaml .Values.nats.cluster.peers | nindent 8 }}
      ports:
        {{- range uniq $ports }}
        - { port: {{ . }}, protocol: TCP }
        {{- end }}
    {{- include "cloister.dns" . | trim | nindent 4 }}
  {{- else }}
  egress: []
  {{- end }}
{{- end }}
{{- end }}
