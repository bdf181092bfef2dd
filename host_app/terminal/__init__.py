"""Agents that live in tmux, so that they outlast whatever started them.

tmux holds the agent, and a thread's folder holds all that is known of it. One watcher process for
each live agent keeps that folder current. Any process of ours may be killed at any point.
"""

from host_app.terminal.keyboard import reply
from host_app.terminal.lifecycle import attach_command, forget, screen, start, status, stop
from host_app.terminal.tmux import check_available, socket_path

__all__ = [
    "attach_command",
    "check_available",
    "forget",
    "reply",
    "screen",
    "socket_path",
    "start",
    "status",
    "stop",
]
