"""The embedded engine: a transformers model, shared by every session of a run."""
