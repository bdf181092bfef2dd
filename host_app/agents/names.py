"""What an agent or a preset may be called."""

NAME = "[A-Za-z0-9][A-Za-z0-9_.-]{0,31}"
