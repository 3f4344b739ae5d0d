# Scales workers on the consumer group's lag, which KEDA reads from Kafka.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: clinorm-worker
spec:
  scaleTargetRef: {name: clinorm-worker}
  minReplicaCount: 2
  maxReplicaCount: 6 # the topic's partitions: a further worker would sit idle
  triggers:
    - type: kafka
      authenticationRef: {name: clinorm-kafka}
      metadata:
        bootstrapServersFromEnv: CLINORM_KAFKA
        consumerGroup: clinorm
        # With no topic named, KEDA adds up the lag of every topic that the group reads.
        lagThreshold: "100000" # entries for each worker; it clears fewer before another could start
        offsetResetPolicy: earliest
        sasl: scram_sha512
        tls: enable
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: clinorm-kafka
spec:
  secretTargetRef:
    - {parameter: username, name: clinorm, key: CLINORM_RDKAFKA_SASL_USERNAME}
    - {parameter: password, name: clinorm, key: CLINORM_RDKAFKA_SASL_PASSWORD}
    - {parameter: ca, name: clinorm-ca, key: ca.crt}
