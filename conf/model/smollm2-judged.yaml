# A small actor with a larger judge, as in the original GoalGraph. Both run on this machine.
actor:
  model: local/HuggingFaceTB/SmolLM2-360M-Instruct
judge:
  model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct
  temperature: 0.7
