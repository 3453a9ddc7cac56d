"""Readers of the languages that options hide in. Nothing is executed, and each is imported only when needed."""
