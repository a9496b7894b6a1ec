# docker compose up                          the service, a worker and Redis
# docker compose --profile label-studio up   and a Label Studio beside them
# docker compose --profile postgres up       and PostgreSQL, for DATABASE_URL
# Settings come from the shell or from a file .env: see docs/setup.md.
name: headstart

x-headstart: &headstart
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - data:/data
  extra_hosts:
    - host.docker.internal:host-gateway
  depends_on:
    redis:
      condition: service_started
    postgres:
      condition: service_healthy
      required: false
  env_file:
    - path: .env
      required: false
  environment:
    REDIS_URL: redis://redis:6379/0
    DATABASE_URL: ${DATABASE_URL:-}
    LABEL_STUDIO_URL: ${LABEL_STUDIO_URL:-http://label-studio:8080}
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-${LABEL_STUDIO_URL:-http://localhost:8080}}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:-}
    HEADSTART_PUBLIC_URL: ${HEADSTART_PUBLIC_URL:-http://localhost:8000}
    HEADSTART_INTERNAL_URL: ${HEADSTART_INTERNAL_URL:-${HEADSTART_PUBLIC_URL:-http://headstart.internal:8000}}
    HEADSTART_TOKEN: ${HEADSTART_TOKEN:-}
    HEADSTART_WEBHOOK_SECRET: ${HEADSTART_WEBHOOK_SECRET:-}
    HEADSTART_ALERT_URLS: ${HEADSTART_ALERT_URLS:-}
    HEADSTART_ALERT_WEBHOOK_URL: ${HEADSTART_ALERT_WEBHOOK_URL:-}
    HEADSTART_ALERT_WEBHOOK_SECRET: ${HEADSTART_ALERT_WEBHOOK_SECRET:-}

services:
  service:
    <<: *headstart
    command: [headstart, serve, --host, 0.0.0.0]
    ports:
      - ${HEADSTART_LISTEN:-127.0.0.1:8000}:8000
    networks:
      default:
        # Label Studio refuses a webhook address whose host name has no dot.
        aliases: [headstart.internal]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 30s

  worker:
    <<: *headstart
    command: [headstart, worker]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""] # it only carries wake-up calls

  label-studio:
    profiles: [label-studio]
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - label-studio:/label-studio/data
    environment:
      # Headstart has a private address here.
      SSRF_PROTECTION_ENABLED: "false"
      ML_BLOCK_LOCAL_IP: "false"
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""

  postgres:
    profiles: [postgres]
    image: postgres:15-alpine
    restart: unless-stopped
    volumes:
      - postgres:/var/lib/postgresql/data
    environment:
      POSTGRES_USER: headstart
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    healthcheck:
      test: [CMD, pg_isready, --username, headstart, --host, 127.0.0.1]
      interval: 3s
      retries: 20

volumes:
  data:
  label-studio:
  postgres:
