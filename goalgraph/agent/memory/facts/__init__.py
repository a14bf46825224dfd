"""`arigraph`: a graph of facts, and the episodes that they came from."""
