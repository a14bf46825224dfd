"""The Workflows pages: editing documents, keeping them, and running them."""
