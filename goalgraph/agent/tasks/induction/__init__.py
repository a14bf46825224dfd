"""The tasks that are won by stating the hidden rule."""
