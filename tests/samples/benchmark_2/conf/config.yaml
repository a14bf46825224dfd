actor:
  model: scripted/echo
runner:
  mlflow: false
  concurrency: 1
