# The original GoalGraph's models. They need OPENROUTER_API_KEY and OPENAI_API_KEY.
actor:
  model: openrouter/meta-llama/llama-3.2-3b-instruct
  max_tokens: 250
judge:
  model: openai/gpt-5.4
  max_tokens: 4096
