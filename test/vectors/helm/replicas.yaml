apiVersion: v1
data:
  cell.yaml:
    admin:
      listen: 0.0.0.0:18444
      tls:
        cert: /secrets/admin-tls/tls.crt
        clientCa: /configmaps/operators/ca.crt
        key: /secrets/admin-tls/tls.key
    cascade:
      - model: small
        threshold: 0.73
    cell:
      clearance: confidential
      dataDir: /var/lib/cloister
      id: Cell_A
      region: eu/fr
      tier: full
    http:
      adminKeys: false
      drainSeconds: 123
      listen: 0.0.0.0:18443
      maxBodyMb: 47
      publicUrl: https://ai.example.org
      tls:
        cert: /secrets/cell-tls/tls.crt
        key: /secrets/cell-tls/tls.key
    inference:
      memoryBudgetMb: 1000000
      threads: 13
    logLevel: warn
    models:
      - bundle: small-bundle
        contextTokens: 2000000
        name: small
      - bundle: small-bundle
        name: twin
      - bundle: other-bundle
        name: other
      - name: frontier
        provider: vendor
    oidc:
      audience: our-audience
      clientSecretEnv: OIDC_SECRET
      issuer: https://id.example.org
    policy: ./policy.yaml
    providers:
      - apiKeyEnv: VENDOR_KEY
        kind: openai
        name: vendor
        url: https://vendor.example.org/v1
      - clearance: public
        kind: openai
        name: vllm
        region: eu
        selfHosted: true
        url: http://vllm.gpus/v1
    store:
      postgresEnv: POSTGRES
      redisEnv: REDIS
    toolServers:
      - command: mail-server
        name: mail
        passEnv:
          - MAIL_HOST
        selfHosted: true
    trust:
      modelKeys:
        - /configmaps/signers/one.pub
  policy.yaml: |
    workspaces:
    - budget:
        tokensPerDay: 10000000
      id: legal
      tier: "off"
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    issuer: our-issuer
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-body-size: 47m
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
spec:
  ingressClassName: our-class
  rules:
    - host: ai.example.org
      http:
        paths:
          - backend:
              service:
                name: our-name
                port:
                  name: http
            path: /
            pathType: Prefix
  tls:
    - hosts:
        - ai.example.org
      secretName: our-tls
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
spec:
  egress:
    - ports:
        - port: 5432
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: databases
    - ports:
        - port: 8443
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: identity
    - ports:
        - port: 4318
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: traces
    - ports:
        - port: 80
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: gpus
    - ports:
        - port: 443
      to:
        - ipBlock:
            cidr: 203.0.113.0/24
    - ports:
        - port: 53
          protocol: UDP
        - port: 53
          protocol: TCP
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: kube-dns
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: clients
      ports:
        - port: 18443
          protocol: TCP
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: operators
      ports:
        - port: 18444
          protocol: TCP
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: scrapers
      ports:
        - port: 19464
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  policyTypes:
    - Ingress
    - Egress
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
spec:
  maxUnavailable: 34%
  selector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    balancer: our-balancer
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
spec:
  ports:
    - name: http
      port: 18443
      targetPort: http
    - name: admin
      port: 18444
      targetPort: admin
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister
  type: LoadBalancer
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name-metrics
  namespace: eu-1
spec:
  clusterIP: None
  ports:
    - name: metrics
      port: 19464
      targetPort: metrics
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
    release: our-prometheus
  name: our-name
  namespace: eu-1
spec:
  endpoints:
    - interval: 77s
      path: /metrics
      port: metrics
      relabelings:
        - action: replace
          replacement: our-job
          targetLabel: job
  selector:
    matchLabels:
      app.kubernetes.io/component: metrics
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: our-name
  namespace: eu-1
spec:
  podManagementPolicy: Parallel
  replicas: 17
  selector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  serviceName: our-name
  template:
    metadata:
      annotations:
        checksum/config: CHECKSUM
        note: our-note
      labels:
        app.kubernetes.io/instance: eu-1
        app.kubernetes.io/name: cloister
        team: our-team
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/instance: eu-1
                    app.kubernetes.io/name: cloister
                topologyKey: kubernetes.io/hostname
              weight: 100
      automountServiceAccountToken: false
      containers:
        - command:
            - cloister
            - serve
            - --config
            - /etc/cloister/cell.yaml
          env:
            - name: CLOISTER_CONFIG
              value: /etc/cloister/cell.yaml
            - name: HOME
              value: /tmp
            - name: NODE_EXTRA_CA_CERTS
              value: /configmaps/our-ca/ca.crt
            - name: OTEL_METRICS_EXPORTER
              value: prometheus,otlp
            - name: OTEL_EXPORTER_PROMETHEUS_HOST
              value: 0.0.0.0
            - name: OTEL_EXPORTER_PROMETHEUS_PORT
              value: "19464"
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://collector.traces:4318
            - name: MAIL_HOST
              value: 'mail: "one" #two'
            - name: OIDC_SECRET
              valueFrom:
                secretKeyRef:
                  key: oidc_secret
                  name: our-variables
            - name: POSTGRES
              valueFrom:
                secretKeyRef:
                  key: postgres
                  name: our-variables
            - name: REDIS
              valueFrom:
                secretKeyRef:
                  key: redis
                  name: our-variables
            - name: VENDOR_KEY
              valueFrom:
                secretKeyRef:
                  key: vendor_key
                  name: our-variables
          image: registry.example.org/ai/cell:VERSION-cuda@sha256:abababababababababababababababababababababababababababababababab
          imagePullPolicy: Always
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/sh
                  - -c
                  - sleep 29
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: http
              scheme: HTTPS
            timeoutSeconds: 5
          name: cell
          ports:
            - containerPort: 18443
              name: http
            - containerPort: 18444
              name: admin
            - containerPort: 19464
              name: metrics
          readinessProbe:
            failureThreshold: 2
            httpGet:
              path: /readyz
              port: http
              scheme: HTTPS
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            limits:
              example.org/gpu: 7
              memory: 9Gi
            requests:
              cpu: 1500m
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          startupProbe:
            failureThreshold: 2161
            httpGet:
              path: /healthz
              port: http
              scheme: HTTPS
            periodSeconds: 2
            timeoutSeconds: 2
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/cloister
              name: config
              readOnly: true
            - mountPath: /var/lib/cloister
              name: data
            - mountPath: /tmp
              name: tmp
            - mountPath: /dev/shm
              name: shm
            - mountPath: /var/lib/cloister/keys
              name: keys
              readOnly: true
            - mountPath: /configmaps/operators
              name: files-0
              readOnly: true
            - mountPath: /configmaps/our-ca
              name: files-1
              readOnly: true
            - mountPath: /configmaps/signers
              name: files-2
              readOnly: true
            - mountPath: /secrets/admin-tls
              name: files-3
              readOnly: true
            - mountPath: /secrets/cell-tls
              name: files-4
              readOnly: true
            - mountPath: /our-folder
              name: our-volume
      enableServiceLinks: false
      imagePullSecrets:
        - name: our-registry
      initContainers:
        - args:
            - small-bundle
            - other-bundle
          command:
            - /bin/sh
            - -ec
            - for name; do cloister model import "/bundles/$name" --name "$name" --yes; done
            - import
          env:
            - name: CLOISTER_CONFIG
              value: /etc/cloister/cell.yaml
          image: registry.example.org/ai/cell:VERSION-cuda@sha256:abababababababababababababababababababababababababababababababab
          imagePullPolicy: Always
          name: models
          resources:
            limits:
              memory: 9Gi
            requests:
              cpu: 1500m
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/cloister
              name: config
              readOnly: true
            - mountPath: /var/lib/cloister
              name: data
            - mountPath: /tmp
              name: tmp
            - mountPath: /dev/shm
              name: shm
            - mountPath: /var/lib/cloister/keys
              name: keys
              readOnly: true
            - mountPath: /configmaps/operators
              name: files-0
              readOnly: true
            - mountPath: /configmaps/our-ca
              name: files-1
              readOnly: true
            - mountPath: /configmaps/signers
              name: files-2
              readOnly: true
            - mountPath: /secrets/admin-tls
              name: files-3
              readOnly: true
            - mountPath: /secrets/cell-tls
              name: files-4
              readOnly: true
            - mountPath: /our-folder
              name: our-volume
            - mountPath: /bundles
              name: bundles
              readOnly: true
      nodeSelector:
        pool: our-pool
      priorityClassName: our-priority
      runtimeClassName: our-runtime
      securityContext:
        fsGroup: 1000660001
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 1000660001
        runAsNonRoot: true
        runAsUser: 1000660000
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: our-account
      terminationGracePeriodSeconds: 167
      tolerations:
        - key: our-taint
          operator: Exists
      topologySpreadConstraints:
        - labelSelector: {}
          maxSkew: 2
          topologyKey: our-zone
          whenUnsatisfiable: DoNotSchedule
      volumes:
        - configMap:
            name: our-name
          name: config
        - emptyDir: {}
          name: tmp
        - emptyDir:
            medium: Memory
          name: shm
        - emptyDir: {}
          name: data
        - name: keys
          secret:
            defaultMode: 288
            secretName: our-keys
        - name: bundles
          persistentVolumeClaim:
            claimName: our-bundles
            readOnly: true
        - configMap:
            name: operators
          name: files-0
        - configMap:
            name: our-ca
          name: files-1
        - configMap:
            name: signers
          name: files-2
        - name: files-3
          secret:
            defaultMode: 288
            secretName: admin-tls
        - name: files-4
          secret:
            defaultMode: 288
            secretName: cell-tls
        - emptyDir: {}
          name: our-volume
