import os

import click

from guidance_site.cli import _host
from host_app.running import hub


@click.command()
@click.argument("thread_ids", metavar="THREAD...", nargs=-1, required=True)
@click.argument("text")
def command(thread_ids: tuple[str, ...], text: str) -> None:
    """Type TEXT into each THREAD's agent, restarting one that has ended.

    A menu or a dialog takes no reply: attach to answer it.
    Exits 1 if a reply was refused, and else 3 if one may not have arrived.
    """
    _host.for_each(thread_ids, lambda thread: hub.reply(thread, text, os.environ))
