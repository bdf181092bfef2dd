"""Which agents a thread can run, and the command line and environment that start one."""

from host_app.agents.config import ENGINE_NAMES, LOOP, Config, default_agent, load
from host_app.agents.entries import Agent, Preset
from host_app.agents.launching import launch

__all__ = ["ENGINE_NAMES", "LOOP", "Agent", "Config", "Preset", "default_agent", "launch", "load"]
