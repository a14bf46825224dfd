"""Finds dead arms in the sessions' records: by the plan's own tripwires, and by those that nobody need ask for."""
