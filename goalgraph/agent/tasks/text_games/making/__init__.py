"""Generates and compiles games. It runs as a program, and a change to any file here makes cached games stale."""
