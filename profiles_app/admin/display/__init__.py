"""Stored things in an operator's words, and measured out for charts."""
