# One container:     docker compose up
# Several machines:  docker compose --profile cluster up --scale worker=3 api worker
# Both need QGP_API_KEYS in `.env`, and the second POSTGRES_PASSWORD and S3_SECRET: see docs/operations.md.
name: qgp

x-qgp: &qgp
  build: .
  env_file: [{path: .env, required: false}] # any QGP_* setting
  restart: unless-stopped
  stop_grace_period: 20s

x-cluster: &cluster
  <<: *qgp
  profiles: [cluster]
  depends_on:
    postgres: {condition: service_healthy}
    s3: {condition: service_healthy}

# Secrets default to empty, not to an error, which would stop the single container as well.
# Without theirs, PostgreSQL and the API refuse to start.
x-shared: &shared
  QGP_DATABASE_URL: postgresql://qgp:${POSTGRES_PASSWORD:-}@postgres/qgp
  QGP_STORE_URL: s3://qgp
  AWS_ENDPOINT_URL: http://s3-relay:9000
  AWS_ACCESS_KEY_ID: qgp
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-}

x-keys: &keys
  QGP_API_KEYS: ${QGP_API_KEYS:-}
  QGP_READ_KEYS: ${QGP_READ_KEYS:-}

services:
  qgp:
    <<: *qgp
    # It needs a key: before Docker 28, neighbours on the network reach a port that is published on loopback.
    environment: *keys
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  api:
    <<: *cluster
    environment:
      <<: [*shared, *keys]
      QGP_WORKERS: "0"
    ports: ["127.0.0.1:8001:8000"]

  worker:
    <<: *cluster
    command: [qgp, worker]
    environment: *shared
    healthcheck: {disable: true} # the image's check is for the API's port

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: qgp
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, qgp]
      interval: 5s
      start_period: 60s

  # SeaweedFS's S3 gateway also opens a gRPC port on its address, where anyone may add an administrator.
  # So all of SeaweedFS listens on the loopback of this container, which passes on the S3 port alone.
  s3-relay:
    image: alpine/socat:1.8.0.0
    profiles: [cluster]
    restart: unless-stopped
    command: TCP-LISTEN:9000,fork,reuseaddr TCP:127.0.0.1:8333

  s3:
    image: chrislusf/seaweedfs:4.18
    profiles: [cluster]
    restart: unless-stopped
    network_mode: service:s3-relay
    command: server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: qgp
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-}
    volumes: ["s3:/data"]
    healthcheck:
      # Healthy once the bucket exists, which the second command sees to.
      test: >-
        wget -qO /dev/null http://127.0.0.1:8888/buckets/qgp/
        || wget -qO /dev/null --header Content-Type: --post-data '' http://127.0.0.1:8888/buckets/qgp/
      interval: 5s
      start_period: 60s

volumes:
  data:
  postgres:
  s3:
