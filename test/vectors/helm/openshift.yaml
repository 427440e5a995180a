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
      copies: 5
      nats:
        - nats://eu-1-nats:4222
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
    port = 4222
    http_port = 8222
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
        - port: 4222
          protocol: TCP
      to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/instance: eu-1
              app.kubernetes.io/name: cloister-nats
    - ports:
        - port: 5353
          protocol: UDP
        - port: 5353
          protocol: TCP
      to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: openshift-dns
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
  egress: []
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/instance: eu-1
              app.kubernetes.io/name: cloister
      ports:
        - port: 4222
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
      port: 4222
      targetPort: client
  selector:
    app.kubernetes.io/instance: eu-1
    app.kubernetes.io/name: cloister-nats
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
            - /bin/sh
            - -ec
            - |
              # A restore or a rotation writes a new key. It stays on the volume until it has been put in the Secret.
              umask 077; cd /var/lib/cloister
              rmdir keys 2>/dev/null || true; mkdir -p keys
              for key in /keys/*; do [ -e ".$key" ] || cat "$key" > ".$key"; done
              trap 'exit 0' TERM; echo The cell is stopped for maintenance.
              while true; do sleep 1; done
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
                  name: nats
          image: cloister:VERSION
          imagePullPolicy: IfNotPresent
          lifecycle:
            preStop:
              exec:
                command:
                  - /bin/sh
                  - -c
                  - sleep 5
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
            - mountPath: /keys
              name: keys
              readOnly: true
      enableServiceLinks: false
      securityContext:
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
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
        - name: keys
          secret:
            defaultMode: 288
            secretName: our-keys
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 20Gi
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
                  name: nats
            - name: QUOTED_PASSWORD
              value: "'$(PASSWORD)'"
          image: nats:2.10.22-alpine
          imagePullPolicy: IfNotPresent
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /varz
              port: monitor
            timeoutSeconds: 5
          name: nats
          ports:
            - containerPort: 4222
              name: client
            - containerPort: 8222
              name: monitor
          readinessProbe:
            httpGet:
              path: /varz
              port: monitor
            periodSeconds: 5
          resources:
            requests:
              cpu: 100m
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
      enableServiceLinks: false
      securityContext:
        fsGroupChangePolicy: OnRootMismatch
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
        - configMap:
            name: eu-1-nats
          name: config
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
