apiVersion: v1
data:
  cell.yaml:
    admin:
      listen: 127.0.0.1:8081
    cell:
      dataDir: /var/lib/cloister
      id: eu-1
      tier: "off"
    http:
      drainSeconds: 30
      listen: 0.0.0.0:8080
      maxBodyMb: 16
    logLevel: info
    policy: /configmaps/our-policy/policy.yaml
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
            - mountPath: /configmaps/our-policy
              name: files-0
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
        - configMap:
            name: our-policy
          name: files-0
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 20Gi
