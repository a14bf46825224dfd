# The original GoalGraph's order of providers. One that has no key or login here is passed over.
actor:
  model: chatgpt/gpt-6-luna
  strict_provider: false
  fallbacks:
    - openai/gpt-6-luna
    - anthropic/claude-sonnet-5-5
    - cohere_chat/command-r-plus-08-2024
    - local/HuggingFaceTB/SmolLM2-360M-Instruct
