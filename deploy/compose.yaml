# One machine: Kafka, Redis, two workers, the desk and the trainer. docs/operations.md has the steps.
name: clinorm

x-settings: &settings
  CLINORM_KAFKA: kafka:19092
  CLINORM_REDIS: redis://:${REDIS_PASSWORD:?a password of letters and digits}@redis:6379

x-clinorm: &clinorm
  image: clinorm:0.2.0
  pull_policy: never # the worker's service builds it
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_started}

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 30s
      timeout: 20s
      start_period: 2m

  redis:
    image: redis:7.2
    restart: unless-stopped
    # Nothing goes to disk: the model holds patient text, and the workers put it back from the folder.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?}"]

  worker:
    <<: *clinorm
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [worker]
    restart: unless-stopped
    stop_grace_period: 40s
    deploy: {replicas: 2}
    ports: ["127.0.0.1:8080-8081:8080"]
    environment:
      <<: *settings
      CLINORM_HTTP: 0.0.0.0:8080
      CLINORM_TOKEN: ${CLINORM_TOKEN:?the bearer token for HTTP, of 16 characters or more}
    volumes: ["models:/var/lib/clinorm/models:ro"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]
      start_period: 3m

  desk:
    <<: *clinorm
    command: [desk]
    restart: unless-stopped
    ports: ["127.0.0.1:8090:8090"]
    environment:
      <<: *settings
      CLINORM_HTTP: 0.0.0.0:8090
      CLINORM_DESK_URL: ${CLINORM_DESK_URL:-http://127.0.0.1:8090}
      CLINORM_DESK_DB: /var/lib/clinorm/desk/desk.db
      CLINORM_DESK_USERS: /var/lib/clinorm/desk/users
    volumes: ["desk:/var/lib/clinorm/desk", "models:/var/lib/clinorm/models:ro"]

  # Runs once at `up`, and again with `docker compose run --rm trainer`.
  trainer:
    <<: *clinorm
    command:
      - retrain
      - --thesaurus=/data/thesaurus.tsv
      - --history=/data/history.tsv
      - --language=${SITE_LANGUAGE:?the language of the entries, such as es}
      - --keep=10
    environment: *settings
    volumes:
      - models:/var/lib/clinorm/models
      - ${SITE_DATA:?the folder that holds thesaurus.tsv and history.tsv}:/data:ro

volumes:
  kafka:
  models:
  desk:
