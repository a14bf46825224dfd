"""Shows an analysis: in a terminal, as JSON, and as one self-contained page."""
