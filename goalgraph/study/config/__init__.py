"""Composing and checking each arm's settings."""
