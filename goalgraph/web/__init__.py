"""The web app: its HTTP API and its pages."""
