"""Analyses anyone's table. A file is read right or refused with the reason: nothing doubtful is guessed."""
