"""A grooph document: its shape, reading it, its canonical text, and the facts of its graph."""
