"""What the kernel knows of an agent's terminal."""

import contextlib
import fcntl
import os
import termios
from collections.abc import Iterator

from host_app.terminal import tmux


@contextlib.contextmanager
def _terminal(pane: tmux.Pane) -> Iterator[int]:
    descriptor = os.open(pane.tty, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def is_canonical(pane: tmux.Pane) -> bool:
    with contextlib.suppress(OSError, termios.error), _terminal(pane) as descriptor:
        return bool(termios.tcgetattr(descriptor)[3] & termios.ICANON)
    return False


def has_unread_input(pane: tmux.Pane) -> bool:
    with contextlib.suppress(OSError), _terminal(pane) as descriptor:
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))
    return False
