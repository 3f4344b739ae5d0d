# kubectl apply -k deploy/kubernetes, once the secrets of docs/operations.md exist.
# Kafka and Redis are the site's own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: clinorm
resources:
  - worker.yaml
  - scaling.yaml # needs KEDA; without it, remove this line and set replicas in worker.yaml
  - models.yaml
  - trainer.yaml
  - desk.yaml
images:
  - name: clinorm
    newName: registry.example.org/clinorm
    newTag: 0.2.0
configMapGenerator:
  - name: clinorm
    literals:
      - CLINORM_KAFKA=kafka.example.org:9093
      - CLINORM_RDKAFKA_SECURITY_PROTOCOL=SASL_SSL
      - CLINORM_RDKAFKA_SASL_MECHANISM=SCRAM-SHA-512
      - CLINORM_RDKAFKA_SSL_CA_LOCATION=/etc/clinorm/ca/ca.crt
