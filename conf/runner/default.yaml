concurrency: null  # 16, or with processes one for each core
timeout: null  # 600 s, or an hour for a call to a hosted model that thinks
retries: null  # 4, and then an outage is waited out
mlflow: true
