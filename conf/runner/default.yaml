concurrency: null  # 16, or with processes one for each core
timeout: 600
retries: 4
mlflow: true
