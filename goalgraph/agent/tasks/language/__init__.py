"""Reading and comparing what a player writes, with no model."""
