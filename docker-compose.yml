# `docker compose up`, then open http://127.0.0.1:8501. See docs/deployment.md.
name: spdnas

# Empty stands for the default.
x-limits: &limits
  SPDNAS_MAX_BYTES: ${SPDNAS_MAX_BYTES:-}
  SPDNAS_MAX_UNPACKED_BYTES: ${SPDNAS_MAX_UNPACKED_BYTES:-}
  SPDNAS_MAX_EXPANDED_BYTES: ${SPDNAS_MAX_EXPANDED_BYTES:-}
  SPDNAS_MAX_FILES: ${SPDNAS_MAX_FILES:-}
  SPDNAS_MAX_MATRIX_SIZE: ${SPDNAS_MAX_MATRIX_SIZE:-}
  SPDNAS_MAX_QUEUED_JOBS: ${SPDNAS_MAX_QUEUED_JOBS:-}
  SPDNAS_MAX_JOB_MEMORY_BYTES: ${SPDNAS_MAX_JOB_MEMORY_BYTES:-}
  SPDNAS_LEASE_SECONDS: ${SPDNAS_LEASE_SECONDS:-}
  SPDNAS_STALL_SECONDS: ${SPDNAS_STALL_SECONDS:-}
  SPDNAS_KERNELS: ${SPDNAS_KERNELS:-}

x-environment: &environment
  <<: *limits
  SPDNAS_DATABASE_URL: postgresql://spdnas:${POSTGRES_PASSWORD:-spdnas}@postgres:5432/spdnas
  SPDNAS_BROKER_URL: redis://redis:6379/0
  SPDNAS_FILES: /files

x-access: &access
  SPDNAS_TOKEN: ${SPDNAS_TOKEN:-}
  # In its container a server listens on every address, but its port is published on loopback only.
  SPDNAS_ALLOW_ANONYMOUS: "1"
  SPDNAS_ALLOWED_HOSTS: api,${SPDNAS_ALLOWED_HOSTS:-}

x-service: &service
  build: .
  # Or `up` would reuse the image from before a `git pull`. Unchanged layers come from the cache.
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

x-prepared: &prepared
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

x-checking: &checking
  interval: 10s
  timeout: 10s
  start_period: 60s

services:
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: spdnas
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-spdnas}
      POSTGRES_DB: spdnas
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *checking
      # Over TCP, on which the temporary server of the first start does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, spdnas]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # It holds nothing that the database cannot restore.
    command: [redis-server, --save, ""]
    tmpfs: [/data]
    healthcheck:
      <<: *checking
      test: [CMD, redis-cli, -p, "6379", ping]

  migrate:
    <<: *service
    restart: "no"
    command: [spdnas, migrate]
    environment: *environment
    volumes: ["files:/files"]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *service
    command: [spdnas, api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*environment, *access]
    volumes: ["files:/files"]
    ports: ["127.0.0.1:${SPDNAS_PORT:-8000}:8000"]
    depends_on: *prepared
    healthcheck:
      <<: *checking
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/health", trust_env=False).raise_for_status()

  worker:
    <<: *service
    command: [spdnas, worker, --threads, "${SPDNAS_THREADS:-2}", --alive-file, /tmp/alive]
    environment: *environment
    volumes: ["files:/files"]
    depends_on: *prepared
    healthcheck:
      <<: *checking
      test: [CMD, sh, -c, "find /tmp/alive -mmin -1 | grep -q ."]

  dashboard:
    <<: *service
    command: [spdnas, dashboard, --api, "http://api:8000", --host, 0.0.0.0, --port, "8501"]
    environment:
      <<: [*limits, *access]
      SPDNAS_PUBLIC_API_URL: ${SPDNAS_PUBLIC_API_URL:-http://127.0.0.1:${SPDNAS_PORT:-8000}}
    ports: ["127.0.0.1:${SPDNAS_DASHBOARD_PORT:-8501}:8501"]
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      <<: *checking
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8501/_stcore/health", trust_env=False).raise_for_status()

volumes:
  database:
  files:
