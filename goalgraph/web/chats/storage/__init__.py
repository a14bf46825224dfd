"""The files under `app/` in the store. docs/http-api.md lists them."""
