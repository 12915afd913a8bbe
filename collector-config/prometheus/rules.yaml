# Each replica sees a share of a class's runs, and percentiles cannot be averaged, so these rules add
# the replicas' buckets first. The runledger_window_* series already cover the class's alert window and
# take no rate(). Thresholds and minimum counts are exported from runledger.yaml: change them there.
groups:
  - name: runledger-classes
    interval: 30s
    rules:
      - record: task_class:runledger_runs:window
        expr: sum by (task_class) (runledger_window_run_cost_usd_count)
      - record: task_class:runledger_runs:enough
        expr: task_class:runledger_runs:window >= max by (task_class) (runledger_alert_min_runs)
      - record: task_class:runledger_run_cost_usd:p50
        expr: histogram_quantile(0.5, sum by (task_class, le) (runledger_window_run_cost_usd_bucket))
      - record: task_class:runledger_run_cost_usd:p99
        expr: histogram_quantile(0.99, sum by (task_class, le) (runledger_window_run_cost_usd_bucket))
      - record: task_class:runledger_run_cost_usd:tail_ratio
        expr: task_class:runledger_run_cost_usd:p99 / (task_class:runledger_run_cost_usd:p50 > 0)
      - record: task_class:runledger_refused_runs:ratio
        expr: sum by (task_class) (runledger_window_refused_runs) / (task_class:runledger_runs:window > 0)
      - record: task_class:runledger_spend_usd:per_hour
        expr: sum by (task_class) (runledger_window_spend_usd_per_hour)

      - alert: RunledgerTailRatio
        expr: |
          task_class:runledger_run_cost_usd:tail_ratio
            >= max by (task_class) (runledger_alert_threshold{kind="tail_ratio"})
          and task_class:runledger_runs:enough
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'The p99 run of {{ $labels.task_class }} costs {{ printf "%.1f" $value }} times the median'
          description: The processor's page shows how the tail's runs differ from the median's.

      - alert: RunledgerMedianShift
        expr: |
          task_class:runledger_run_cost_usd:p50 / (task_class:runledger_run_cost_usd:p50 offset 1h > 0)
            >= max by (task_class) (runledger_alert_threshold{kind="median_shift"})
          and task_class:runledger_runs:enough
          and task_class:runledger_runs:enough offset 1h
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'The median run of {{ $labels.task_class }} costs {{ printf "%.1f" $value }} times what it did an hour ago'
          description: Look for a new model, a longer prompt or a prompt cache that stopped hitting.

      - alert: RunledgerRefusalRate
        expr: |
          task_class:runledger_refused_runs:ratio
            >= max by (task_class) (runledger_alert_threshold{kind="refusal_rate"})
          and task_class:runledger_runs:enough
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ humanizePercentage $value }} of the runs of {{ $labels.task_class }} were refused a step"
          description: Either the agent is looping into its ceilings, or they are too low for the work.

      - alert: RunledgerSpendPerHour
        expr: |
          task_class:runledger_spend_usd:per_hour
            >= max by (task_class) (runledger_alert_threshold{kind="spend_per_hour"})
          and task_class:runledger_runs:enough
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.task_class }} is spending ${{ printf "%.2f" $value }} an hour'

      - alert: RunledgerOpenRunSpend
        expr: |
          max by (task_class) (runledger_open_run_max_spend_usd)
            >= max by (task_class) (runledger_alert_threshold{kind="open_run_spend"})
        labels: { severity: critical }
        annotations:
          summary: 'A run of {{ $labels.task_class }} has spent ${{ printf "%.2f" $value }} and is still going'

  - name: runledger-processor
    interval: 30s
    rules:
      - alert: RunledgerDown
        expr: up{job="runledger"} == 0 or absent(up{job="runledger"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'Prometheus cannot scrape {{ or $labels.instance "any processor" }}'
          description: Its runs are missing from the cost alerts. Agents still enforce their ceilings.

      - alert: RunledgerSpoolFilling
        expr: runledger_spool_bytes / runledger_spool_limit_bytes > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The spool of {{ $labels.instance }} is {{ humanizePercentage $value }} full"
          description: A full spool refuses spans. runledger_forward_backlog_bytes shows which destination is behind.

      - alert: RunledgerStoreBehind
        expr: runledger_store_lag_seconds > 300
        labels: { severity: warning }
        annotations:
          summary: "The store has lacked the runs of {{ $labels.instance }} for {{ humanizeDuration $value }}"
          description: They wait in its data folder, and are missing from the page and the webhook's alerts. Its log has the cause.

      - alert: RunledgerBatchesRejected
        expr: increase(runledger_forwarded_batches_total{outcome="rejected"}[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.destination }} rejected spans from {{ $labels.instance }}"
          description: The processor's log has the destination's reason.

      - alert: RunledgerDestinationPaused
        expr: runledger_forward_paused == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.destination }} takes no spans from {{ $labels.instance }}"
          description: Its batches wait in the spool. The processor's log has the reason, such as a revoked token.

      - alert: RunledgerBatchesSkipped
        expr: increase(runledger_forward_skipped_bytes_total[15m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} left out spans that {{ $labels.destination }} did not take in time"
          description: The destination will never get them. Their spend is still recorded.
