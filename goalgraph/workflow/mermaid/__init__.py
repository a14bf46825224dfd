"""Mermaid flowcharts, drawn from a document and read back into one."""
