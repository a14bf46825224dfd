"""Runs a document as a subject. docs/workflow-runs.md gives the rules."""
