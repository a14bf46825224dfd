# Runs on this machine, with no key or server.
actor:
  model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
