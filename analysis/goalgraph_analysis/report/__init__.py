"""Shows an analysis: in a terminal, as JSON, Markdown or LaTeX, and as one self-contained page."""
