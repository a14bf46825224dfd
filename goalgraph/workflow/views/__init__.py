"""A workflow for people to read: an outline, and a picture."""
