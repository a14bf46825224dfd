"""Stated rules: the language they are written in, and how they are checked."""
