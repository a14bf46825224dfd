"""Playing sessions, and replaying them from their journals."""
