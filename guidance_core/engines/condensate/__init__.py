"""No CLI: the format of the built-in loop, and of anyone's own agent."""
