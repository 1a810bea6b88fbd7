# docker compose up                       one instance on port 8000
# docker compose --profile replicas up    also two that share PostgreSQL, on 8001 and 8002
# docker compose --profile dask up        also one that trains on a Dask cluster, on 8003
name: logitd

x-access: &access
  # Ports are published on loopback only. Set keys before publishing one any wider.
  LOGITD_ALLOW_NO_KEYS: "true"
  LOGITD_API_KEYS: ${LOGITD_API_KEYS:-}
  LOGITD_PREDICT_KEYS: ${LOGITD_PREDICT_KEYS:-}

x-instance: &instance
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # longer than LOGITD_DRAIN_SECONDS

x-replica: &replica
  <<: *instance
  profiles: [replicas]
  build: { context: ., args: { EXTRAS: postgres } }
  environment:
    <<: *access
    LOGITD_STORE: postgresql://logitd:${POSTGRES_PASSWORD:-logitd}@postgres/logitd
  networks: [default, database]
  depends_on:
    postgres: { condition: service_healthy }

x-dask: &dask
  <<: *instance
  profiles: [dask]
  build: { context: ., args: { EXTRAS: "dask,s3" } }
  networks: [cluster]

x-data: &data ${DATA_FOLDER:-./examples}:/data:ro

services:
  logitd:
    <<: *instance
    build: .
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["models:/models"]

  postgres:
    profiles: [replicas]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: logitd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-logitd}
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, logitd]
      interval: 2s
      retries: 30

  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  # A Dask scheduler runs any code that it is sent, so its port is never published.
  scheduler:
    <<: *dask
    command: [dask, scheduler, --port, "8786", --no-dashboard]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8786))"]

  worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    deploy: { replicas: 2 }
    volumes: [*data]
    healthcheck: { disable: true }
    depends_on:
      scheduler: { condition: service_healthy }

  logitd-dask:
    <<: *dask
    environment:
      <<: *access
      LOGITD_DATA_ROOT: /data
      LOGITD_DASK_SCHEDULER: tcp://scheduler:8786
    networks: [default, cluster]
    ports: ["127.0.0.1:8003:8000"]
    volumes: ["dask-models:/models", *data]
    depends_on:
      scheduler: { condition: service_healthy }

networks:
  database: { internal: true }
  cluster:

volumes:
  models:
  postgres:
  dask-models:
