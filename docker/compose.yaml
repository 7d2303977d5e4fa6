# Elasticsearch, the sample catalogue and Expander, to try on one machine:
#   docker compose -f docker/compose.yaml up --build
# Then open http://localhost:9280/_expander/. Security is off, so the ports are open to this machine only.
name: expander

x-locked-down: &locked-down
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  elasticsearch:
    image: elasticsearch:9.1.4
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["documents:/usr/share/elasticsearch/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      timeout: 35s
      retries: 60

  # Loads the catalogue as the index `shop`, tunes it and exits.
  sample:
    <<: *locked-down
    build: {context: .., dockerfile: docker/Dockerfile, target: tools}
    command: [demo, --no-serve]
    environment:
      EXPANDER_URL: http://elasticsearch:9200
    volumes: ["profiles:/var/lib/expander/profiles"]
    depends_on:
      elasticsearch:
        condition: service_healthy

  expander:
    <<: *locked-down
    build: {context: .., dockerfile: docker/Dockerfile}
    environment:
      EXPANDER_UPSTREAM: http://elasticsearch:9200
    ports: ["127.0.0.1:9280:9280"]
    volumes: ["profiles:/var/lib/expander/profiles:ro"]
    stop_grace_period: 30s
    depends_on:
      sample:
        condition: service_completed_successfully

volumes:
  documents:
  profiles:
