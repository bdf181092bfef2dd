"""What an engine's settings run: the forwarder and the MCP bridge."""
