apiVersion: batch/v1
kind: CronJob
metadata:
  name: clinorm-trainer
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # training is seeded, so what the gate refused it would refuse again
      activeDeadlineSeconds: 7200
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false # a service would put CLINORM_* variables of its own into the environment
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          affinity:
            podAffinity: # the volume can be mounted on one node only
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {app.kubernetes.io/name: clinorm-models}
          containers:
            - name: trainer
              image: clinorm
              args:
                - retrain
                - --thesaurus=/var/lib/clinorm/thesaurus.tsv
                - --history=/var/lib/clinorm/history.tsv
                - --language=es
                - --keep=10
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              envFrom:
                - configMapRef: {name: clinorm}
                - secretRef: {name: clinorm}
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 8Gi}
              volumeMounts:
                - {name: models, mountPath: /var/lib/clinorm}
                - {name: ca, mountPath: /etc/clinorm/ca, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - {name: models, persistentVolumeClaim: {claimName: clinorm-models}}
            - {name: ca, secret: {secretName: clinorm-ca}}
            - {name: scratch, emptyDir: {}}
