"""The time that a stop may take. When it is up, the work is interrupted as by Ctrl-C."""

import signal
import time
from collections.abc import Callable


class OutOfTime(KeyboardInterrupt):
    pass


class Clock:
    def __init__(self, seconds: float, give_up: Callable[[], None]) -> None:
        """`give_up` must end the process. It is called if an interruption takes too long."""
        self.started, self.seconds, self._give_up = time.monotonic(), seconds, give_up
        signal.signal(signal.SIGALRM, self._ring)
        self.allow_all()

    @property
    def left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    def allow_all(self) -> None:
        self.allow(self.seconds)

    def allow(self, seconds: float) -> None:
        """From now, and less the time that it takes to end the tests and answer."""
        self._set(min(seconds, self.left - min(2, self.seconds / 4)))

    def _ring(self, *_: object) -> None:
        if self.left < 0.6:
            self._give_up()
        self._set(self.left - 0.5)
        raise OutOfTime

    def _set(self, seconds: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
