"""Calls models for chats: a turn, or a test of the connection."""
