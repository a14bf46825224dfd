"""The statistics themselves: numbers in, a comparison or a power curve out. They know nothing of designs."""

# `scipy.stats` and `scipy.optimize` are slow to load, so they are reached through `scipy`, which does so on first use.
