# agents → Collector → one of three Runledger replicas, by trace id → trace backend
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

exporters:
  load_balancing:
    routing_key: traceID
    protocol:
      otlp:
        tls:
          insecure: true
        headers:
          Authorization: Bearer ${env:RUNLEDGER_TOKEN}
        retry_on_failure:
          max_elapsed_time: 0s # never give up
    # With a fixed list, spans wait for a replica that is restarting. A resolver that follows DNS
    # would send them to another one, and split the runs that are open.
    resolver:
      static:
        hostnames: [runledger-0:4317, runledger-1:4317, runledger-2:4317]

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [load_balancing]
