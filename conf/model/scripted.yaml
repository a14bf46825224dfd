# A stand-in for trying a study out in seconds. Its results are marked simulated.
actor:
  model: scripted/random
