"""Workflow documents in the grooph format."""
