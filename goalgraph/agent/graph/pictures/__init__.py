"""The aim graph drawn: one scene, as an SVG, a PNG or an interactive page."""
