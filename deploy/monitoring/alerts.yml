# Prometheus rules. docs/operations.md says what to do about each alert.
groups:
  - name: clinorm
    rules:
      # Set this to the retention of the entries topic. Kafka's default is seven days.
      - record: clinorm:retention_seconds
        expr: vector(7 * 24 * 3600)

      - alert: ClinormNoReadyWorker
        expr: (sum(clinorm_ready) or vector(0)) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is coding. Entries wait in Kafka until its retention ends.

      - alert: ClinormKafkaDown
        expr: min(clinorm_kafka_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot reach Kafka, so it codes nothing and does not know its lag.

      - alert: ClinormLagging
        expr: max(clinorm_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers are {{ $value | humanizeDuration }} behind.

      - alert: ClinormLagNearsRetention
        expr: max(clinorm_lag_seconds) > scalar(clinorm:retention_seconds) / 4
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Unread entries have used up a quarter of the topic's retention.

      # Not increase(): a worker finds the gap as it starts, before the first scrape has seen a zero.
      - alert: ClinormEntriesMissed
        expr: sum(clinorm_missed_entries_total) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} entries left Kafka before a worker read them. Have them sent again."

      - alert: ClinormDeliveryFailing
        expr: sum(increase(clinorm_delivery_retries_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Kafka does not accept results.

      - alert: ClinormSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(clinorm_latency_seconds_bucket[10m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One entry in a hundred takes over five seconds.

      - record: clinorm:review_ratio:1h
        expr: >
          sum(increase(clinorm_results_total{status="review"}[1h]))
          / (sum(increase(clinorm_results_total{status=~"coded|review|no_code"}[1h])) >= 100)

      # Sites differ widely in their share of reviews, so the yardstick is the site's own past week.
      - alert: ClinormReviewRateUp
        expr: clinorm:review_ratio:1h > avg_over_time(clinorm:review_ratio:1h[7d]) + 0.15
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of entries go to review, well above the past week."

      - alert: ClinormRejecting
        expr: >
          sum(increase(clinorm_rejected_total{reason!="nothing_to_code"}[15m])) > 10
          unless sum(increase(clinorm_rejected_total{reason!="nothing_to_code"}[15m]))
          < 0.01 * sum(increase(clinorm_results_total[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of messages are rejected.

      - alert: ClinormModelsDiffer
        expr: count(count by (model) (clinorm_model_info == 1)) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workers run different models.

      - alert: ClinormModelRefused
        expr: sum(increase(clinorm_model_failures_total[10m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot use the active model, and keeps the one before.

      - alert: ClinormRedisDown
        expr: min(clinorm_redis_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is away. Running workers go on; one that starts without the model folder has to wait.

      - alert: ClinormDeskUnsent
        expr: clinorm_desk_unsent + clinorm_desk_refused > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Coders' answers have not reached Kafka.

      - alert: ClinormReviewsWaiting
        expr: clinorm_desk_oldest_seconds > 3 * 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: An entry has waited {{ $value | humanizeDuration }} for a coder.

      - alert: ClinormPrecisionLow
        expr: clinorm_desk_precision{bound="high"} < 0.95
        labels: {severity: critical}
        annotations:
          summary: The audit shows that fewer than 95% of automatic codes are right.

  # These need kube-state-metrics, and stay silent without it.
  - name: clinorm-kubernetes
    rules:
      - alert: ClinormRetrainFailing
        expr: >
          kube_cronjob_status_last_schedule_time{cronjob="clinorm-trainer"} > on (namespace, cronjob)
          (kube_cronjob_status_last_successful_time or 0 * kube_cronjob_status_last_schedule_time)
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: The last retraining failed, or the gate refused its model.
