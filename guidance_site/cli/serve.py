import errno
import gc
import logging
import multiprocessing
import os
import socket
import threading
from typing import Any

import click

from guidance_core.lib import home
from guidance_core.lib.errors import Refused
from guidance_site.upkeep import start_up

logger = logging.getLogger(__name__)

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command()
@click.option("--host", default=home.DEFAULT_HOST, show_default=True, help="Address to listen on.")
@click.option(
    "--port",
    default=home.DEFAULT_PORT,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="Port to listen on; 0 picks a free one.",
)
def command(host: str, port: int) -> None:
    """Run the server. The first start sets everything up."""
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    name = _EVERY_ADDRESS.get(host, host)
    name = f"[{name}]" if ":" in name else name
    # Through the environment, since the worker may be a fresh process.
    os.environ["CONDENSATE_ALLOWED_HOSTS"] = (
        f"{os.environ.get('CONDENSATE_ALLOWED_HOSTS', '')},{name}"
    )
    os.environ["CONDENSATE_LISTENS_ON"] = host
    with start_up.opened():
        from guidance_core.lib.private_files import write_private

        address, port = _free_address(host, port)
        url = f"http://{name}:{port}"
        start_up.prepare_to_serve()
        write_private(home.url_file(), url + "\n")
        _announce(url)
    server = Granian(
        "guidance_site.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=1,
        # More threads only fight over the interpreter, and lengthen the slowest answers.
        blocking_threads=4,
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


def _announce(url: str) -> None:
    from django.conf import settings

    serving = f"Condensate is serving on {url}, with its files in {home.home()}"
    if settings.CONDENSATE_LOG_FORMAT == "json":
        # A collector reads standard output too, and must not be handed a way in.
        logging.captureWarnings(True)
        logger.info("%s. `condensate login` prints a sign-in link.", serving)
        return
    click.echo(serving)
    try:
        link = start_up.sign_in_link(settings.CONDENSATE_PUBLIC_URL or url)
        click.echo(f"Sign in (the link works once): {link}")
    except Refused as error:
        click.echo(f"No sign-in link was made. {error}", err=True)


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

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    return _in_service(application)


def _in_service(application: Any) -> Any:
    """These imports need Django to be set up."""
    from django.conf import settings

    from guidance_site.web import metrics
    from profiles_app.services import retention

    if days := settings.CONDENSATE_RETENTION_DAYS:
        threading.Thread(target=retention.keep_pruning, args=[days], daemon=True).start()
    return metrics.measured(application)


def _exit_with_parent() -> None:
    """A worker that outlived a killed `serve` would keep the port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
