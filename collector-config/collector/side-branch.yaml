# agents → Collector ┬→ Runledger (every span; no --forward)
#                    └→ sampler → trace backend
# Written for otel/opentelemetry-collector-contrib:0.159.0. In a container, set COLLECTOR_HOST=0.0.0.0.
# The Collector's queue is in memory, so a span is safe from a crash only once Runledger has acknowledged it.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_HOST:-localhost}:4317
      http:
        endpoint: ${env:COLLECTOR_HOST:-localhost}:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20
  batch:
    send_batch_size: 512
    send_batch_max_size: 512
  probabilistic_sampler:
    sampling_percentage: 10

exporters:
  otlp_http/runledger:
    endpoint: http://runledger:4318
    headers:
      Authorization: Bearer ${env:RUNLEDGER_TOKEN}
    retry_on_failure:
      max_elapsed_time: 0s # never give up
  otlp_http/backend:
    endpoint: ${env:TRACE_BACKEND:-http://tempo:4318}

service:
  pipelines:
    traces/runledger:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/runledger]
    traces/backend:
      receivers: [otlp]
      processors: [memory_limiter, probabilistic_sampler, batch]
      exporters: [otlp_http/backend]
