import click

from guidance_site.cli import _host
from host_app.running import hub


@click.command()
@click.argument("thread_ids", metavar="THREAD...", nargs=-1, required=True)
def command(thread_ids: tuple[str, ...]) -> None:
    """Stop each THREAD's agent. Its row stays, and a reply restarts it."""
    _host.for_each(thread_ids, hub.stop)
