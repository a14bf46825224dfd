"""Consultations: the player questions a patient and names the condition."""
