# What every study in this folder starts from. A study's own settings, and KEY=VALUE overrides, win over it.
actor:
  # Runs on this machine with no key. Its first use downloads 0.7 GB.
  model: local/HuggingFaceTB/SmolLM2-360M-Instruct
  # Or a hosted model, with its key in the environment:
  #   model: openai/gpt-6-luna
  # Or a server of your own:
  #   model: openai/NAME
  #   api_base: http://localhost:8000/v1

runner:
  # Stops a run, resumably, once a study has cost this many US dollars.
  max_cost: null
