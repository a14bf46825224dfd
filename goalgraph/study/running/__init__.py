"""Spreads the sessions of a plan over threads, processes or a cluster."""
