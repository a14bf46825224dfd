"""Packages: a document as the instructions that a coding harness reads."""
