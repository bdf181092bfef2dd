"""How often `condensate verify` is right, and what it costs."""
