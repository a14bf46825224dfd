"""Looking at a study before anything is spent on it."""
