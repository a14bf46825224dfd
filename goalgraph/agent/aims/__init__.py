"""The aim scaffold: where an aim comes from, and how it ends."""
