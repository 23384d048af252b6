# Two replicas behind nginx, sharing Redis, at http://localhost:8080/deixis/
#
#   export DEIXIS_API_KEY=$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml up --build

name: deixis

x-replica: &replica
  build:
    context: ..
    target: cpu
  environment:
    DEIXIS_API_KEY: ${DEIXIS_API_KEY:?set DEIXIS_API_KEY to the key that clients will send}
    DEIXIS_STORE: redis://redis:6379/0
    DEIXIS_ROOT_PATH: /deixis
  depends_on:
    redis:
      condition: service_healthy
  restart: unless-stopped

services:
  deixis-1: *replica
  deixis-2: *replica

  redis:
    image: redis:7-alpine
    command: redis-server --appendonly yes --maxmemory 1gb --maxmemory-policy noeviction
    volumes:
      - dialogs:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
    restart: unless-stopped

  nginx:
    image: nginxinc/nginx-unprivileged:stable-alpine
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
    ulimits:
      nofile: 65536
    ports:
      # Add TLS before you publish this beyond the host: the key travels in every request.
      - 127.0.0.1:8080:8080
    depends_on:
      # nginx looks the replicas up once, so it restarts when Compose replaces them.
      deixis-1: {condition: service_healthy, restart: true}
      deixis-2: {condition: service_healthy, restart: true}
    restart: unless-stopped

volumes:
  dialogs:
