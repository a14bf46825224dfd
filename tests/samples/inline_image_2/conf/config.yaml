actor:
  model: scripted/random
runner:
  mlflow: false
