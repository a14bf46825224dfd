"""The Studies view. It reads the store, and never imports or runs a study file."""
