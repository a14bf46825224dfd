"""Changing a frozen plan on the record, and verifying that a store is as it was written."""
