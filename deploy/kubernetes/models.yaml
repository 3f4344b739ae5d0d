# Holds the model folder and the training files, and refills Redis when it loses the model.
# Operators run `clinorm models` here: kubectl -n clinorm exec deploy/clinorm-models -- clinorm models list
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: clinorm-models
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: clinorm-models
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: clinorm-models}
  template:
    metadata:
      labels: {app.kubernetes.io/name: clinorm-models}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a service would put CLINORM_* variables of its own into the environment
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: models
          image: clinorm
          args: [models, watch]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: clinorm}
            - secretRef: {name: clinorm}
          resources:
            requests: {cpu: 20m, memory: 256Mi}
            limits: {memory: 2Gi} # a deploy or a diff loads two models
          volumeMounts:
            - {name: models, mountPath: /var/lib/clinorm}
            - {name: ca, mountPath: /etc/clinorm/ca, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: models, persistentVolumeClaim: {claimName: clinorm-models}}
        - {name: ca, secret: {secretName: clinorm-ca}}
        - {name: scratch, emptyDir: {}}
