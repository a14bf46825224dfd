# Runs on this machine, with no key or server.
actor:
  model: local/HuggingFaceTB/SmolLM2-135M-Instruct
