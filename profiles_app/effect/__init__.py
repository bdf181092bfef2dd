"""Whether guidance helps: who is held out, and how the two arms compare."""
