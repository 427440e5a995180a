apiVersion: v1
data:
  cell.yaml:
    admin:
      listen: 127.0.0.1:8081
    cell:
      dataDir: /var/lib/cloister
      id: eu-1
      tier: "off"
    fabric:
      copies: 3
      maxStale: 17m
      nats:
        - nats://eu-1-nats:14222
      passwordEnv: NATS_PASSWORD
      userEnv: NATS_USER
    http:
      drainSeconds: 30
      listen: 0.0.0.0:8080
      maxBodyMb: 16
      publicUrl: http://eu-1.eu-1.svc:8080
    logLevel: info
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
apiVersion: v1
data:
  nats.conf: |
    server_name = "eu-1"
    port = 14222
    http_port = 18222
    jetstream = { store_dir = "/data" }
    accounts = {
      "cloister" = {
        jetstream = enabled
        users = [{
          user = "cell"
          password = $QUOTED_PASSWORD
          permissions = {
            publish = ["cloister.>", "$KV.>", "$JS.>"]
            subscribe = ["cloister.>", "_INBOX.>"]
          }
        }]
      }
    }
    cluster = {
      name = "cloister"
      port = 16222
      advertise = "one.example.org:16222"
      routes = ["nats://two.example.org:26222", "nats://three.example.org:16222", ]
      tls = { cert_file = "/etc/nats-tls/tls.crt", key_file = "/etc/nats-tls/tls.key", ca_file = "/etc/nats-tls/ca.crt" }
    }
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister-nats
    helm.sh/chart: cloister-VERSION
  name: eu-1-nats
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
        - port: 14222
          protocol: TCP
      to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/instance: eu-1
              app.kubernetes.io/name: cloister-nats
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
    - ports:
        - port: 8080
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  policyTypes:
    - Ingress
    - Egress
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister-nats
    helm.sh/chart: cloister-VERSION
  name: eu-1-nats
  namespace: eu-1
spec:
  egress:
    - ports:
        - port: 16222
          protocol: TCP
        - port: 26222
          protocol: TCP
      to:
        - ipBlock:
            cidr: 172.20.0.0/16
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
        - podSelector:
            matchLabels:
              app.kubernetes.io/instance: eu-1
              app.kubernetes.io/name: cloister
      ports:
        - port: 14222
          protocol: TCP
    - from:
        - ipBlock:
            cidr: 172.20.0.0/16
      ports:
        - port: 16222
          protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister-nats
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
  name: eu-1
  namespace: eu-1
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister
  unhealthyPodEvictionPolicy: AlwaysAllow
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
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister-nats
    helm.sh/chart: cloister-VERSION
  name: eu-1-nats
  namespace: eu-1
spec:
  ports:
    - name: client
      port: 14222
      targetPort: client
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister-nats
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    balancer: our-inner-balancer
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister-nats
    helm.sh/chart: cloister-VERSION
  name: eu-1-nats-routes
  namespace: eu-1
spec:
  externalTrafficPolicy: Local
  ports:
    - name: cluster
      port: 16222
      targetPort: cluster
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister-nats
  type: NodePort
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
            - name: NATS_USER
              value: cell
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef:
                  key: password
                  name: our-password
          image: cloister:VERSION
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
      enableServiceLinks: false
      initContainers:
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
            - name: NATS_USER
              value: cell
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef:
                  key: password
                  name: our-password
          image: cloister:VERSION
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
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 71Gi
        storageClassName: our-disks
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  labels:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: cloister-nats
    helm.sh/chart: cloister-VERSION
  name: eu-1-nats
  namespace: eu-1
spec:
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/instance: eu-1
      app.kubernetes.io/name: cloister-nats
  serviceName: eu-1-nats
  template:
    metadata:
      annotations:
        checksum/config: CHECKSUM
      labels:
        app.kubernetes.io/instance: eu-1
        app.kubernetes.io/name: cloister-nats
    spec:
      automountServiceAccountToken: false
      containers:
        - command:
            - nats-server
            - --config
            - /etc/nats/nats.conf
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef:
                  key: password
                  name: our-password
            - name: QUOTED_PASSWORD
              value: "'$(PASSWORD)'"
          image: mirror/nats:2.99
          imagePullPolicy: IfNotPresent
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /varz
              port: monitor
            timeoutSeconds: 5
          name: nats
          ports:
            - containerPort: 14222
              name: client
            - containerPort: 18222
              name: monitor
            - containerPort: 16222
              name: cluster
          readinessProbe:
            httpGet:
              path: /varz
              port: monitor
            periodSeconds: 5
          resources:
            limits:
              memory: 777Mi
            requests:
              cpu: 333m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - mountPath: /etc/nats
              name: config
              readOnly: true
            - mountPath: /data
              name: data
            - mountPath: /etc/nats-tls
              name: tls
              readOnly: true
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - configMap:
            name: eu-1-nats
          name: config
        - name: tls
          secret:
            defaultMode: 288
            secretName: our-routes
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 3Gi
        storageClassName: our-disks
