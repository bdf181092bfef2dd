import os
import sys

import click

from guidance_core.lib.errors import Refused
from guidance_site.cli import _host
from host_app import terminal, threads
from host_app.running import foreground


@click.command()
@click.argument("thread_id", metavar="THREAD")
def command(thread_id: str) -> None:
    """Take over THREAD's terminal. Ctrl-b d leaves it running."""
    with _host.hosting():
        thread = threads.find(thread_id)
        if foreground.status(thread):
            raise Refused("A headless run has no terminal. Once it ends, a reply gives it one.")
        argv, env = terminal.attach_command(thread)
        if not sys.stdin.isatty():
            raise Refused(
                f"attach needs a terminal. For the screen: condensate threads {thread_id}"
            )
        os.execvpe(argv[0], argv, env)
