# One gateway with its own RabbitMQ and PostgreSQL. docs/install.md shows how to generate the four secrets.
name: quayside

services:
  gateway:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: serve
    environment:
      # The two server passwords go into URLs, so keep them to letters and digits.
      QUAYSIDE_AMQP_URL: amqp://quayside:${RABBITMQ_PASSWORD:?see docs/install.md}@rabbitmq:5672
      QUAYSIDE_DATABASE_URL: postgres://quayside:${POSTGRES_PASSWORD:?see docs/install.md}@postgres:5432/quayside
      QUAYSIDE_ADMIN_PASSWORD: ${QUAYSIDE_ADMIN_PASSWORD:?see docs/install.md}
      QUAYSIDE_SECRET_KEY: ${QUAYSIDE_SECRET_KEY:?see docs/install.md}
      # The port is published on the host's loopback only. Before widening that, put a TLS proxy in front,
      # or mount a certificate and set QUAYSIDE_TLS_CERT and QUAYSIDE_TLS_KEY in place of this.
      QUAYSIDE_TLS_PROXY: 'true'
    ports:
      - 127.0.0.1:${QUAYSIDE_PORT:-8080}:8080
    depends_on:
      rabbitmq:
        condition: service_healthy
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    restart: unless-stopped
    stop_grace_period: 30s

  rabbitmq:
    image: rabbitmq:4.2
    # RabbitMQ files its data under the host name: with a new one it would start empty.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: quayside
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?see docs/install.md}
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      # As root, an early check could create an Erlang cookie that the server cannot read.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 10s
      timeout: 15s
      start_period: 60s
    restart: unless-stopped
    stop_grace_period: 60s

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: quayside
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/install.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the temporary server that initialises the data listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, quayside]
      interval: 5s
      timeout: 5s
      start_period: 60s
    restart: unless-stopped
    stop_grace_period: 60s

volumes:
  rabbitmq:
  postgres:
