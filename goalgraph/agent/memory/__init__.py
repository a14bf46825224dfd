"""What comes back into a prompt."""
