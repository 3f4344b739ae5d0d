# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy site is quiet
    interval: 1m
    input_series:
      - {series: 'clinorm_ready{instance="a"}', values: 1x120}
      - {series: 'clinorm_kafka_up{instance="a"}', values: 1x120}
      - {series: 'clinorm_lag_seconds{instance="a"}', values: 1x120}
      - {series: 'clinorm_redis_up{instance="a"}', values: 1x120}
      - {series: 'clinorm_missed_entries_total{instance="a"}', values: 0x120}
      - {series: 'clinorm_model_info{instance="a", model="0a"}', values: 1x120}
      - {series: 'clinorm_results_total{status="coded"}', values: 0+700x120}
      - {series: 'clinorm_results_total{status="review"}', values: 0+300x120}
      - {series: 'clinorm_rejected_total{reason="empty_text"}', values: 0+2x120}
      - {series: 'clinorm_rejected_total{reason="nothing_to_code"}', values: 0+900x120}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}

  - name: workers that vanish are noticed although their metrics vanish too
    interval: 1m
    input_series:
      - {series: 'clinorm_ready{instance="a"}', values: 1x5 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="ClinormNoReadyWorker"}', value: 1}]

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - {series: 'clinorm_ready{instance="a"}', values: 1x400}
      - {series: 'clinorm_kafka_up{instance="b"}', values: 0x400}
      - {series: 'clinorm_lag_seconds{instance="a"}', values: 200000x400}
      - {series: 'clinorm_redis_up{instance="a"}', values: 0x400}
      - {series: 'clinorm_missed_entries_total{instance="a"}', values: 12x400}
      - {series: 'clinorm_delivery_retries_total{instance="a"}', values: 0+1x400}
      - {series: 'clinorm_model_failures_total{instance="a"}', values: 0+1x400}
      - {series: 'clinorm_model_info{instance="a", model="0a"}', values: 1x400}
      - {series: 'clinorm_model_info{instance="b", model="0b"}', values: 1x400}
      - {series: 'clinorm_latency_seconds_bucket{le="5"}', values: 0+1x400}
      - {series: 'clinorm_latency_seconds_bucket{le="60"}', values: 0+100x400}
      - {series: 'clinorm_latency_seconds_bucket{le="+Inf"}', values: 0+100x400}
      - {series: 'clinorm_results_total{status="coded"}', values: 0+100x300 30000x100}
      - {series: 'clinorm_results_total{status="review"}', values: 0+10x300 3000+100x100}
      - {series: 'clinorm_rejected_total{reason="invalid_json"}', values: 0+20x400}
      - {series: clinorm_desk_unsent, values: 3x400}
      - {series: clinorm_desk_refused, values: 0x400}
      - {series: clinorm_desk_oldest_seconds, values: 300000x400}
      - {series: 'clinorm_desk_precision{bound="high"}', values: 0.9x400}
      - {series: 'kube_cronjob_status_last_schedule_time{namespace="n", cronjob="clinorm-trainer"}', values: 60x400}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 390m
        exp_samples:
          - {labels: '{alertname="ClinormKafkaDown"}', value: 1}
          - {labels: '{alertname="ClinormLagging"}', value: 1}
          - {labels: '{alertname="ClinormLagNearsRetention"}', value: 1}
          - {labels: '{alertname="ClinormEntriesMissed"}', value: 1}
          - {labels: '{alertname="ClinormDeliveryFailing"}', value: 1}
          - {labels: '{alertname="ClinormSlow"}', value: 1}
          - {labels: '{alertname="ClinormReviewRateUp"}', value: 1}
          - {labels: '{alertname="ClinormRejecting"}', value: 1}
          - {labels: '{alertname="ClinormModelsDiffer"}', value: 1}
          - {labels: '{alertname="ClinormModelRefused"}', value: 1}
          - {labels: '{alertname="ClinormRedisDown"}', value: 1}
          - {labels: '{alertname="ClinormRetrainFailing"}', value: 1}
          - {labels: '{alertname="ClinormDeskUnsent"}', value: 1}
          - {labels: '{alertname="ClinormReviewsWaiting"}', value: 1}
          - {labels: '{alertname="ClinormPrecisionLow"}', value: 1}
