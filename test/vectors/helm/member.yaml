apiVersion: v1
data:
  cell.yaml:
    admin:
      listen: 127.0.0.1:8081
    cell:
      dataDir: /var/lib/cloister
      id: eu-1
      tier: sovereign
    fabric:
      credsFile: /secrets/our-creds/cell.creds
      domain: our-domain
      nats:
        - tls://nats.bus:4222
      tls:
        ca: /secrets/bus-tls/ca.crt
        cert: /secrets/bus-tls/tls.crt
        key: /secrets/bus-tls/tls.key
    http:
      drainSeconds: 30
      listen: 0.0.0.0:8080
      maxBodyMb: 16
      publicUrl: https://member.example.org
    logLevel: info
    models:
      - bundle: chat
        name: chat
  certificate.json: |
    {
      "root": "our-root"
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: eu-1
  namespace: eu-1
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: eu-1
  namespace: eu-1
spec:
  egress:
    - ports:
        - port: 4222
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: bus
    - ports:
        - port: 1053
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: our-dns
  ingress:
    - ports:
        - port: 8080
          protocol: TCP
    - from:
        - namespaceSelector: {}
      ports:
        - port: 9464
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  policyTypes:
    - Ingress
    - Egress
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister
    helm.sh/chart: cloister-VERSION
  name: eu-1
  namespace: eu-1
spec:
  ports:
    - name: http
      port: 8080
      targetPort: http
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister
  type: ClusterIP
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
  name: eu-1-metrics
  namespace: eu-1
spec:
  clusterIP: None
  ports:
    - name: metrics
      port: 9464
      targetPort: metrics
  publishNotReadyAddresses: true
  selector:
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
  name: eu-1
  namespace: eu-1
spec:
  podManagementPolicy: Parallel
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  serviceName: eu-1
  template:
    metadata:
      annotations:
        checksum/config: CHECKSUM
      labels:
        app.kubernetes.io/instance: eu-1
        app.kubernetes.io/name: cloister
    spec:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {}
              topologyKey: our-rack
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
            - name: OTEL_METRICS_EXPORTER
              value: prometheus
            - name: OTEL_EXPORTER_PROMETHEUS_HOST
              value: 0.0.0.0
            - name: OTEL_EXPORTER_PROMETHEUS_PORT
              value: "9464"
          image: cloister:our-tag
          imagePullPolicy: IfNotPresent
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/sh
                  - -c
                  - sleep 5
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
            timeoutSeconds: 5
          name: cell
          ports:
            - containerPort: 8080
              name: http
            - containerPort: 9464
              name: metrics
          readinessProbe:
            failureThreshold: 2
            httpGet:
              path: /readyz
              port: http
              scheme: HTTP
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          startupProbe:
            failureThreshold: 150
            httpGet:
              path: /healthz
              port: http
              scheme: HTTP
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
            - mountPath: /secrets/bus-tls
              name: files-0
              readOnly: true
            - mountPath: /secrets/our-creds
              name: files-1
              readOnly: true
      enableServiceLinks: false
      initContainers:
        - args:
            - chat
          command:
            - /bin/sh
            - -ec
            - for name; do cloister model import "/bundles/$name" --name "$name" --yes; done
            - import
          env:
            - name: CLOISTER_CONFIG
              value: /etc/cloister/cell.yaml
          image: registry.example.org/models:3
          imagePullPolicy: IfNotPresent
          name: models
          resources:
            requests:
              cpu: "1"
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
            - mountPath: /secrets/bus-tls
              name: files-0
              readOnly: true
            - mountPath: /secrets/our-creds
              name: files-1
              readOnly: true
        - command:
            - cloister
            - fabric
            - await
            - /etc/cloister/certificate.json
          env:
            - name: CLOISTER_CONFIG
              value: /etc/cloister/cell.yaml
            - name: HOME
              value: /tmp
            - name: OTEL_METRICS_EXPORTER
              value: prometheus
            - name: OTEL_EXPORTER_PROMETHEUS_HOST
              value: 0.0.0.0
            - name: OTEL_EXPORTER_PROMETHEUS_PORT
              value: "9464"
          image: cloister:our-tag
          imagePullPolicy: IfNotPresent
          name: enroll
          resources:
            requests:
              cpu: "1"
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
            - mountPath: /secrets/bus-tls
              name: files-0
              readOnly: true
            - mountPath: /secrets/our-creds
              name: files-1
              readOnly: true
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 50
      volumes:
        - configMap:
            name: eu-1
          name: config
        - emptyDir: {}
          name: tmp
        - emptyDir:
            medium: Memory
          name: shm
        - name: data
          persistentVolumeClaim:
            claimName: our-claim
        - name: files-0
          secret:
            defaultMode: 288
            secretName: bus-tls
        - name: files-1
          secret:
            defaultMode: 288
            secretName: our-creds
