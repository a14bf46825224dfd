# One of AriGraph's baselines, with all else held equal.
defaults:
  - ariadne
  - _self_

observation_memory: rag
