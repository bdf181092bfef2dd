"""Runs the site under Granian."""

import errno
import gc
import multiprocessing
import os
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server import MPServer

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_core.lib.private_files import write_private
from guidance_site.upkeep import start_up

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_MOST_DEATHS_IN_A_MINUTE = 10


class _Server(MPServer):
    """Granian gives up when two workers die within 5.5 s, and has no setting for that."""

    deaths: tuple[float, ...] = ()

    def _respawn_workers(self, *arguments: Any, **options: Any) -> None:
        super()._respawn_workers(*arguments, **options)
        now = time.monotonic()
        self.deaths = (*(death for death in self.deaths if now - death < 60), now)
        if len(self.deaths) < _MOST_DEATHS_IN_A_MINUTE:
            self.respawned_wrks.clear()


def serve(host: str, port: int, announce: Callable[[str], None]) -> None:
    name = _EVERY_ADDRESS.get(host, host)
    name = f"[{name}]" if ":" in name else name
    # Through the environment, since the worker may be a fresh process.
    os.environ["CONDENSATE_ALLOWED_HOSTS"] = (
        f"{os.environ.get('CONDENSATE_ALLOWED_HOSTS', '')},{name}"
    )
    os.environ["CONDENSATE_LISTENS_ON"] = host
    with start_up.opened():
        address, port = _free_address(host, port)
        url = f"http://{name}:{port}"
        start_up.prepare_to_serve()
        write_private(home.url_file(), url + "\n")
        announce(url)
    server = _Server(
        "guidance_site.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.ASGINL,
        workers=1,
        websockets=False,
        log_level=LogLevels.error,
        # Granian's own handler would print an exception's message, which may quote a body.
        log_dictconfig={"loggers": {"_granian": {"handlers": [], "propagate": True}}},
        respawn_failed_workers=True,
        # An agent's idle keep-alive connection must not hold up a shutdown.
        workers_kill_timeout=3,
    )
    # Else this process spends most of a shutdown collecting Django, piece by piece.
    gc.freeze()
    server.serve(target_loader=_load_application, wrap_loader=False)


def _free_address(host: str, port: int) -> tuple[str, int]:
    """Granian binds with SO_REUSEPORT, and so would silently share a port with another server."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        with socket.socket(family) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
            bound = probe.getsockname()
            return bound[0], bound[1]
    except UnicodeError:
        raise Refused(f"--host {host!r} is not a host name or an address.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(
                f"Port {port} on {host} is in use. Stop the program that has it "
                "(perhaps another `condensate serve`), or choose another with --port."
            ) from None
        raise Refused(f"Cannot listen on --host {host} --port {port}: {error.strerror}.") from None


def _load_application() -> Any:
    from guidance_site.wsgi import application

    # isort: split
    # These need Django, which the import above has set up.
    from guidance_site.upkeep import listening
    from guidance_site.web import gateway, metrics
    from profiles_app.services import retention

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    listening.start()
    if days := settings.CONDENSATE_RETENTION_DAYS:
        threading.Thread(target=retention.keep_pruning, args=[days], daemon=True).start()
    return gateway.Gateway(metrics.measured(application))


def _exit_with_parent() -> None:
    """A worker that outlived a killed `serve` would keep the port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
