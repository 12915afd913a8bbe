# Three replicas on one Postgres, behind a Collector that routes spans by trace id.
# Set RUNLEDGER_TOKEN, RUNLEDGER_READ_TOKEN and POSTGRES_PASSWORD to secrets, then:
#   docker compose -f compose.replicas.yaml up
# Spans go to 127.0.0.1:4318, and the page is on 4319. Name your backend under processor.forward in the policy.
name: runledger-replicas

x-replica: &replica
  build: { context: .., dockerfile: collector-config/Dockerfile }
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on: [postgres]
  environment:
    RUNLEDGER_TOKEN: ${RUNLEDGER_TOKEN:?set it to a secret, for example from openssl rand -hex 24}
    RUNLEDGER_READ_TOKEN: ${RUNLEDGER_READ_TOKEN:?set it to another secret}
    RUNLEDGER_STORE: postgres://runledger@postgres/runledger
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a third secret}
    RUNLEDGER_CONFIG: /etc/runledger.yaml

x-policy: &policy ${RUNLEDGER_CONFIG:-./runledger.yaml}:/etc/runledger.yaml:ro

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.159.0
    restart: unless-stopped
    environment:
      RUNLEDGER_TOKEN: ${RUNLEDGER_TOKEN}
      COLLECTOR_HOST: 0.0.0.0
    volumes:
      - ./collector/load-balanced.yaml:/etc/otelcol-contrib/config.yaml:ro
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]

  runledger-0:
    <<: *replica
    volumes: [*policy, "runledger-0:/data"]
    # Any replica's page covers all runs.
    ports: ["127.0.0.1:4319:4319"]

  runledger-1:
    <<: *replica
    volumes: [*policy, "runledger-1:/data"]

  runledger-2:
    <<: *replica
    volumes: [*policy, "runledger-2:/data"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 1g
    command: ["-c", "shared_buffers=1GB", "-c", "max_wal_size=4GB"]
    environment:
      POSTGRES_USER: runledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    ports: ["127.0.0.1:5432:5432"]

volumes:
  runledger-0:
  runledger-1:
  runledger-2:
  postgres:
