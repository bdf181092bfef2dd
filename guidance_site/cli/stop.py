import click

from guidance_site.cli import _host
from host_app.running import hub
from host_app.threads import Thread


@click.command()
@click.argument("thread_ids", metavar="THREAD...", nargs=-1, required=True)
def command(thread_ids: tuple[str, ...]) -> None:
    """Stop each THREAD's agent. Its row stays, and a reply restarts it."""
    _host.for_each(thread_ids, _stop)


def _stop(thread: Thread) -> str:
    if hub.status(thread).ended_at is not None:
        return "had already ended"
    hub.stop(thread)
    return "stopped"
