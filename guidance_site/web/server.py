"""`condensate serve`: opens the port, and keeps its workers running."""

import errno
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module, metadata
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from django.conf import settings

from guidance_core.hook import installation, local_server
from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_site.config import judge_settings
from guidance_site.upkeep import start_up
from profiles_app import shared_memory

logger = logging.getLogger(__name__)

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_MOST_DEATHS_IN_A_MINUTE = 10
_STOP_SECONDS = 3
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def serve(host: str, port: int, announce: Callable[[str, bool], None]) -> None:
    name = _EVERY_ADDRESS.get(host, host)
    name = f"[{name}]" if ":" in name else name
    # Through the environment, since a worker may be a fresh process.
    os.environ["CONDENSATE_ALLOWED_HOSTS"] = (
        f"{os.environ.get('CONDENSATE_ALLOWED_HOSTS', '')},{name}"
    )
    os.environ["CONDENSATE_LISTENS_ON"] = host
    with ExitStack() as life:
        with start_up.opened():
            listeners = _one_for_each_worker(_listen(host, port))
            url = f"http://{name}:{listeners[0].getsockname()[1]}"
            start_up.prepare_to_serve()
            is_first = life.enter_context(_known_to_hooks())
            if is_first:
                write_private(home.url_file(), url + "\n")
            announce(url, is_first)
        # Loaded before the workers fork, so that they share its memory.
        import_module("guidance_site.wsgi")
        _supervise(listeners, shared_memory.allocate())


def _known_to_hooks() -> AbstractContextManager[bool]:
    installation.remember(str(home.home()))
    files = metadata.files("condensate-guidance") or ()
    installed = next((file.locate() for file in files if file.name == "METADATA"), __file__)
    is_shared = bool(settings.CONDENSATE_SHARED or judge_settings.text("DATABASE_URL"))
    return local_server.serving(str(home.home()), Path(installed), is_shared=is_shared)


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family, dualstack_ipv6=host == "::")
    except UnicodeError:
        raise Refused(f"--host {host!r} is not a host name or an address.") from None
    except OSError as error:
        is_own = home.saved_url().endswith(f":{port}") and local_server.is_alive(str(home.home()))
        if error.errno == errno.EADDRINUSE and is_own:
            raise Refused(
                f"Port {port} on {host} is in use by this home's server. Sign in with `condensate "
                "login`, end it with `condensate serve --stop`, or choose another with --port."
            ) from None
        if error.errno == errno.EADDRINUSE:
            raise Refused(
                f"Port {port} on {host} is in use. Stop the program that has it "
                "(perhaps another `condensate serve`), or choose another with --port."
            ) from None
        raise Refused(f"Cannot listen on --host {host} --port {port}: {error.strerror}.") from None


def _one_for_each_worker(first: socket.socket) -> list[socket.socket]:
    """Linux deals connections out evenly. From one socket, the quickest worker takes them all.

    The first socket has shown that the port is free: sockets that share it would not.
    """
    count = settings.CONDENSATE_WORKERS
    if count == 1 or sys.platform != "linux":
        return [first] * count
    address, family = first.getsockname(), first.family
    first.close()
    options = {"reuse_port": True, "dualstack_ipv6": address[0] == "::"}
    return [socket.create_server(address, family=family, **options) for _ in range(count)]


def _supervise(listeners: list[socket.socket], memory: dict[str, Any]) -> None:
    workers: dict[int, multiprocessing.Process] = {}
    deaths: list[float] = []

    def start(number: int) -> None:
        arguments = (listeners, memory, number, number in workers)
        workers[number] = multiprocessing.Process(target=_work, args=arguments)
        workers[number].start()

    for each in _STOP_SIGNALS:
        signal.signal(each, lambda *_: sys.exit(0))
    try:
        for number in range(settings.CONDENSATE_WORKERS):
            start(number)
        while len(deaths) < _MOST_DEATHS_IN_A_MINUTE:
            numbers = {worker.sentinel: number for number, worker in workers.items()}
            number = numbers[wait(numbers)[0]]  # type: ignore[index]
            workers[number].join()
            logger.error("A worker ended with status %s.", workers[number].exitcode)
            now = time.monotonic()
            deaths = [*(death for death in deaths if now - death < 60), now]
            start(number)
        sys.exit(1)
    finally:
        for listener in listeners:
            listener.close()
        _stop([worker for worker in workers.values() if worker.pid])


def _stop(workers: list[multiprocessing.Process]) -> None:
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for worker in workers:
        worker.join(max(0, deadline - time.monotonic()))
        worker.kill()


def _work(
    listeners: list[socket.socket], memory: dict[str, Any], number: int, replaces: bool
) -> None:
    listener = listeners[number]
    for other in set(listeners) - {listener}:
        other.close()
    stopping = threading.Event()
    for each in _STOP_SIGNALS:
        signal.signal(each, lambda *_: stopping.set())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from guidance_site.wsgi import application

    # isort: split
    # These need Django, which the import above has set up.
    from guidance_site.upkeep import listening
    from guidance_site.web import metrics, worker
    from profiles_app.services import retention

    shared_memory.adopt(memory)
    listening.start(after_a_death=replaces)
    if (days := settings.CONDENSATE_RETENTION_DAYS) and number == 0:
        threading.Thread(target=retention.keep_pruning, args=[days], daemon=True).start()
    worker.Worker(metrics.measured(application, number), listener).serve_until(stopping)


def _exit_with_parent() -> None:
    """A worker that outlived a killed `serve` would keep the port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
