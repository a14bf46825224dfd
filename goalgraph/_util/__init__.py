"""Plumbing that knows nothing of studies."""
