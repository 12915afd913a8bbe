# The processor, Prometheus, Alertmanager and Grafana. Add a trace backend with a second -f file.
name: runledger

services:
  runledger:
    build: { context: .., dockerfile: collector-config/Dockerfile }
    restart: unless-stopped
    stop_grace_period: 15s
    environment:
      RUNLEDGER_TOKEN: ${RUNLEDGER_TOKEN:?set it to a secret, for example from openssl rand -hex 24}
      RUNLEDGER_READ_TOKEN: ${RUNLEDGER_READ_TOKEN:-}
      RUNLEDGER_CONFIG: /etc/runledger.yaml
    volumes:
      - ${RUNLEDGER_CONFIG:-./runledger.yaml}:/etc/runledger.yaml:ro
      - runledger:/data
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318", "127.0.0.1:4319:4319"]

  # For servers in other languages. It starts with `--profile gate`, and needs RUNLEDGER_GATE_TOKEN.
  gate:
    profiles: [gate]
    build: { context: .., dockerfile: collector-config/Dockerfile, target: gate }
    restart: unless-stopped
    stop_grace_period: 35s
    environment:
      RUNLEDGER_GATE_TOKEN: ${RUNLEDGER_GATE_TOKEN:-}
      RUNLEDGER_ENDPOINT: http://runledger:4318
      RUNLEDGER_TOKEN: ${RUNLEDGER_TOKEN}
      RUNLEDGER_CONFIG: /etc/runledger.yaml
    volumes:
      - ${RUNLEDGER_CONFIG:-./runledger.yaml}:/etc/runledger.yaml:ro
      - runledger:/data
    ports: ["127.0.0.1:4320:4320"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [runledger_token]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    volumes:
      - ./alertmanager.yaml:/etc/alertmanager/alertmanager.yml:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.3.3
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${RUNLEDGER_READ_TOKEN:-${RUNLEDGER_TOKEN}}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/runledger.json
    volumes:
      - ./grafana/prometheus.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/runledger.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/runledger.json:ro
    ports: ["127.0.0.1:3000:3000"]

secrets:
  # The token for reading, if there is one.
  runledger_token: { environment: "RUNLEDGER${RUNLEDGER_READ_TOKEN:+_READ}_TOKEN" }

volumes:
  runledger:
  prometheus:
