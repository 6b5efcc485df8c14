# The demo with its dashboards and alerts: `docker compose up`, then open http://localhost:3000.
# Nothing here asks for a password, so every port is published on loopback only.
name: gputally

services:
  gputally:
    build: ../..
    command: [demo, "--web.listen-address=:10402"]
    read_only: true
    ports: ["127.0.0.1:10402:10402"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../rules:/etc/rules:ro
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    volumes:
      - ../alertmanager/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/gputally/gputally-scheduling.json
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../grafana/provisioning/gputally.yaml:/etc/grafana/provisioning/dashboards/gputally.yaml:ro
      - ../grafana:/var/lib/grafana/dashboards/gputally:ro
    ports: ["127.0.0.1:3000:3000"]
