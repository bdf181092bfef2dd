"""Facts about developer tools, as plain data. docs/commands.md says how to add to them."""
