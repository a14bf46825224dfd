concurrency: null  # 16, or with processes one for each core
timeout: 600
retries: null  # 4, and then an outage is waited out
mlflow: true
