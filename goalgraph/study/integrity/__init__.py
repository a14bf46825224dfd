"""Freezing a plan, changing it on the record, and verifying that a store is as it was written."""
