"""Knock out each changed place in turn, and see whether a test notices."""
