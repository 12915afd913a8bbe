# Agents send to runledger-collector:4318. The configuration is ../collector/load-balanced.yaml with the pods' names.
apiVersion: v1
kind: ConfigMap
metadata:
  name: runledger-collector
data:
  config.yaml: |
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
        resolver:
          static:
            hostnames: [runledger-0.runledger:4317, runledger-1.runledger:4317, runledger-2.runledger:4317]

    service:
      pipelines:
        traces:
          receivers: [otlp]
          processors: [memory_limiter, batch]
          exporters: [load_balancing]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: runledger-collector
spec:
  replicas: 2
  selector:
    matchLabels: { app: runledger-collector }
  template:
    metadata:
      labels: { app: runledger-collector }
    spec:
      automountServiceAccountToken: false
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.159.0
          env:
            - { name: COLLECTOR_HOST, value: 0.0.0.0 }
            - name: RUNLEDGER_TOKEN
              valueFrom: { secretKeyRef: { name: runledger, key: token } }
          ports:
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: otlp-http, containerPort: 4318 }
          readinessProbe:
            tcpSocket: { port: otlp-http }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
          volumeMounts:
            - { name: config, mountPath: /etc/otelcol-contrib, readOnly: true }
      volumes:
        - name: config
          configMap: { name: runledger-collector }
---
apiVersion: v1
kind: Service
metadata:
  name: runledger-collector
spec:
  selector: { app: runledger-collector }
  ports:
    - { name: otlp-grpc, port: 4317 }
    - { name: otlp-http, port: 4318 }
