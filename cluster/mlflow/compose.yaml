# MLflow on PostgreSQL, with artifacts in a bucket, at http://127.0.0.1:5000. docs/mlflow-server.md has the steps.
#
#   export POSTGRES_PASSWORD=… MLFLOW_ARTIFACTS_DESTINATION=s3://BUCKET/mlflow
#   docker compose -f cluster/mlflow/compose.yaml up --detach --wait
name: raycl-mlflow

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database, and keep it}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      retries: 12

  mlflow:
    build: .
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    # The server has no login, so only this machine can reach it. `--host` applies inside the container alone.
    ports: ["127.0.0.1:5000:5000"]
    command: [mlflow, server, --host=0.0.0.0, --port=5000, --workers=1]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres/mlflow
      PGPASSWORD: *password         # outside the address, where it would need escaping and could reach a log
      MLFLOW_ARTIFACTS_DESTINATION: ${MLFLOW_ARTIFACTS_DESTINATION:?give s3://BUCKET/mlflow or gs://BUCKET/mlflow}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"    # with one worker, this saves 2 GB
      MLFLOW_DISABLE_TELEMETRY: "true"
      # Passed on if they are set. A cloud machine needs none: the server uses its role.
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      MLFLOW_S3_ENDPOINT_URL:
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/health')"]
      interval: 10s
      start_period: 2m

volumes:
  database:
