# Put MIXWELL_API_KEYS, POSTGRES_PASSWORD and REDIS_PASSWORD in .env (see docs/deployment.md), then:
#   docker compose up --build --detach --scale worker=2
name: mixwell

x-mixwell: &mixwell
  build: .
  restart: unless-stopped
  # Any other MIXWELL_* setting in .env reaches the API and the workers.
  env_file:
    - path: .env
      required: false
  environment:
    MIXWELL_API_KEYS: ${MIXWELL_API_KEYS:?Set it in .env to owner:key pairs.}
    MIXWELL_DATABASE_URL: postgresql://mixwell@postgres/mixwell
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env.}
    MIXWELL_REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env, in letters and digits.}@redis:6379/0
  volumes:
    - blobs:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 20s

services:
  api:
    <<: *mixwell
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${MIXWELL_PUBLISH:-127.0.0.1:8000}:8000

  worker:
    <<: *mixwell
    command: [worker]
    # A worker has no port. It exits when any part of it dies, and /readyz says if none is left.
    healthcheck:
      disable: true

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # Nothing is saved: the database holds the jobs, and lost messages are published again.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Set it in .env.}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env.}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  postgres:
    image: postgres:18-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: mixwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env.}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mixwell]
      interval: 5s

volumes:
  blobs:
  database:
