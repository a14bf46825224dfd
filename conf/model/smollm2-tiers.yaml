# A model for each of a workflow's tiers. A tier with no block here, and a node with no tier, is played by the actor.
actor:
  model: local/HuggingFaceTB/SmolLM2-360M-Instruct
frontier:
  model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
  temperature: ${actor.temperature}
fast:
  model: local/HuggingFaceTB/SmolLM2-135M-Instruct
  temperature: ${actor.temperature}

# The block that plays a node pinned to each name, as in "pin": {"goalgraph": "smollm2-1.7b"}.
pins:
  smollm2-1.7b: frontier
  smollm2-360m: actor
  smollm2-135m: fast
