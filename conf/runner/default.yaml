concurrency: 16
timeout: 600
retries: 4
mlflow: true
