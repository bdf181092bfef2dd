class Refused(Exception):
    """A request that cannot be met. The message names the cause, and is safe to show."""


class Conflict(Refused):
    """The request was sound, but things have moved on."""
