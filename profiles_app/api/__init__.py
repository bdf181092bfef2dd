"""The HTTP surface: hooks, MCP and the JSON API."""
