"""Keepers: code that holds a hidden rule and answers the agent's moves."""
