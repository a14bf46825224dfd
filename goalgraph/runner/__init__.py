"""Many sessions: the commands that play, amend and verify a study."""
