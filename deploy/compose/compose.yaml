# A fabric of three cells on one machine, with its telemetry. docs/compose.md explains it.
name: cloister

x-cloister: &cloister
  image: cloister:${CLOISTER_VERSION:-0.1.0}
  read_only: true
  tmpfs: [/tmp]
  # A ceiling for evicted prefixes, which take only what the memory budget gives them.
  shm_size: 16gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# A step has its own volume at /data, since a new volume takes its owner from the image's folder.
x-step: &step
  <<: *cloister
  entrypoint: [/bin/sh, /etc/cloister/enrol.sh]
  environment:
    CLOISTER_CONFIG: /etc/cloister/cell.yaml
    MODEL: ${MODEL:-hf:HuggingFaceTB/SmolLM2-360M-Instruct}
    HF_TOKEN:
    HF_ENDPOINT:
  networks: [default, bus]

x-cell: &cell
  <<: *cloister
  command: [serve]
  environment:
    CLOISTER_CONFIG: /etc/cloister/cell.yaml
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://collector:4318/v1/traces
    OTEL_METRICS_EXPORTER: prometheus
    OTEL_EXPORTER_PROMETHEUS_HOST: 0.0.0.0
  networks: [default, bus]
  depends_on:
    policy: { condition: service_completed_successfully }
  restart: unless-stopped
  # Longer than http.drainSeconds.
  stop_grace_period: 40s

services:
  nats:
    image: nats:2.10-alpine
    command: [--config, /etc/nats/nats.conf, --http_port, "8222"]
    volumes: [./nats.conf:/etc/nats/nats.conf:ro, nats:/data]
    networks: [bus]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      retries: 20
    restart: unless-stopped

  root:
    <<: *step
    build: { context: ../.., dockerfile: deploy/Dockerfile }
    command: [root, /data/root]
    volumes:
      - root:/data
      - ./enrol.sh:/etc/cloister/enrol.sh:ro

  enrol-eu-1:
    <<: *step
    command: [cell, /authority/root, /data]
    depends_on:
      root: { condition: service_completed_successfully }
    volumes:
      - eu-1:/data
      - root:/authority
      - ./enrol.sh:/etc/cloister/enrol.sh:ro
      - ./cells/eu-1.yaml:/etc/cloister/cell.yaml:ro

  enrol-eu-2:
    <<: *step
    command: [cell, /authority/root, /data]
    depends_on:
      enrol-eu-1: { condition: service_completed_successfully }
    volumes:
      - eu-2:/data
      - root:/authority
      - ./enrol.sh:/etc/cloister/enrol.sh:ro
      - ./cells/eu-2.yaml:/etc/cloister/cell.yaml:ro

  enrol-us-1:
    <<: *step
    command: [cell, /authority/root, /data]
    depends_on:
      enrol-eu-2: { condition: service_completed_successfully }
    volumes:
      - us-1:/data
      - root:/authority
      - ./enrol.sh:/etc/cloister/enrol.sh:ro
      - ./cells/us-1.yaml:/etc/cloister/cell.yaml:ro

  policy:
    <<: *step
    command: [policy, /authority/root, /etc/cloister/policy.yaml]
    depends_on:
      enrol-us-1: { condition: service_completed_successfully }
      nats: { condition: service_healthy }
    volumes:
      - us-1:/data
      - root:/authority
      - ./enrol.sh:/etc/cloister/enrol.sh:ro
      - ./cells/us-1.yaml:/etc/cloister/cell.yaml:ro
      - ./policy.yaml:/etc/cloister/policy.yaml:ro

  eu-1:
    <<: *cell
    ports: ["127.0.0.1:8081:8080"]
    volumes: [eu-1:/data, ./cells/eu-1.yaml:/etc/cloister/cell.yaml:ro]

  eu-2:
    <<: *cell
    ports: ["127.0.0.1:8082:8080"]
    volumes: [eu-2:/data, ./cells/eu-2.yaml:/etc/cloister/cell.yaml:ro]

  us-1:
    <<: *cell
    ports: ["127.0.0.1:8083:8080"]
    volumes: [us-1:/data, ./cells/us-1.yaml:/etc/cloister/cell.yaml:ro]

  collector:
    image: otel/opentelemetry-collector:0.111.0
    command: [--config, /etc/collector.yaml]
    volumes: [./collector.yaml:/etc/collector.yaml:ro]
    restart: unless-stopped

  tempo:
    image: grafana/tempo:2.6.1
    command: [-config.file, /etc/tempo.yaml]
    volumes: [./tempo.yaml:/etc/tempo.yaml:ro, tempo:/var/tempo]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.55.1
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../alerts:/etc/alerts:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.3.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Anyone on this machine may look, and there is no account with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/cloister.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/cloister.yaml:ro
      - ../dashboards:/etc/dashboards:ro
    restart: unless-stopped

networks:
  # NATS asks for no password here, so only the cells can reach it.
  bus: { internal: true }

volumes:
  root:
  eu-1:
  eu-2:
  us-1:
  nats:
  tempo:
  prometheus:
