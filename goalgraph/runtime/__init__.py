"""One session, live or replayed. It knows no plan."""
