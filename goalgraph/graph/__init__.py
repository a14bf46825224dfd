"""The aim graph: verdicts, confidence, routes and GraphML."""
