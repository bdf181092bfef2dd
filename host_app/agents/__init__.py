"""Which agents a thread can run, and the command line and environment that start one."""

from host_app.agents.config import Config, load
from host_app.agents.entries import Agent, Preset
from host_app.agents.launching import launch
from host_app.agents.ready_made import ENGINE_NAMES, LOOP, default_agent

__all__ = ["ENGINE_NAMES", "LOOP", "Agent", "Config", "Preset", "default_agent", "launch", "load"]
