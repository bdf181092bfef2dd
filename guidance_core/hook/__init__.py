"""What an engine's settings run: the forwarder and the MCP bridge."""

# A hook writes no bytecode, so `connect` must leave it for every module that a hook loads.
from guidance_core.hook import pinning, receipt, session_start, stopping, tree  # noqa: F401
