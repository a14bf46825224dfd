# The original GoalGraph's order of providers. One that has no key or login here is passed over.
actor:
  model: chatgpt/gpt-5.4
  strict_provider: false
  fallbacks:
    - openai/gpt-4o
    - anthropic/claude-sonnet-4-5
    - cohere_chat/command-r-plus-08-2024
    - local/HuggingFaceTB/SmolLM2-360M-Instruct
