"""The files of a run, and the commands that work on them."""
