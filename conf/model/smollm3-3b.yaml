# A model of the size of the original GoalGraph's actor, on this machine, sampled as its makers advise. Loading it takes 19 GB.
actor:
  model: local/HuggingFaceTB/SmolLM3-3B
  reasoning_effort: none  # medium lets it think
  temperature: 0.6
  top_p: 0.95
