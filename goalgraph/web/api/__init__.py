"""The HTTP API. docs/http-api.md describes it."""
