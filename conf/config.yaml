# What every study starts from. A conf/config.yaml in your working folder is laid over this one.
defaults:
  - model@_global_: smollm2-360m
  - runner: default
  - _self_

# Played when a study names no subject of its own.
subject:
  _target_: goalgraph.agent.subject.play

actor:
  temperature: auto  # 0.7 for a model on this machine, and else the provider's own

store: mlruns
