"""How much time Condensate adds to an agent. docs/performance.md has the method."""
