# One replica: the queue is a SQLite file. Put an Ingress with TLS before it, at CLINORM_DESK_URL.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: clinorm-desk
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: clinorm-desk
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: clinorm-desk}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clinorm-desk}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8090"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a service would put CLINORM_* variables of its own into the environment
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: desk
          image: clinorm
          args: [desk]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: clinorm}
            - secretRef: {name: clinorm}
          env:
            - {name: CLINORM_HTTP, value: "0.0.0.0:8090"}
            - {name: CLINORM_DESK_URL, value: "https://desk.example.org"}
            - {name: CLINORM_DESK_DB, value: /var/lib/clinorm/desk/desk.db}
            - {name: CLINORM_DESK_USERS, value: /etc/clinorm/desk/users}
          ports:
            - {name: http, containerPort: 8090}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          volumeMounts:
            - {name: queue, mountPath: /var/lib/clinorm/desk}
            - {name: users, mountPath: /etc/clinorm/desk, readOnly: true}
            - {name: ca, mountPath: /etc/clinorm/ca, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: queue, persistentVolumeClaim: {claimName: clinorm-desk}}
        - {name: users, secret: {secretName: clinorm-desk-users}}
        - {name: ca, secret: {secretName: clinorm-ca}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: clinorm-desk
spec:
  selector: {app.kubernetes.io/name: clinorm-desk}
  ports:
    - {name: http, port: 8090, targetPort: http}
