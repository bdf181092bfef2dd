"""The `condensate` command. Each public module here is one subcommand, named `command`."""

import importlib
import pkgutil

import click

from guidance_core.lib.errors import Refused


class Subcommands(click.Group):
    """Imports only the subcommand asked for, so those that need no Django start at once."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refused as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="condensate-guidance", prog_name="condensate")
def main() -> None:
    """Guide coding agents, and send them back when they stop without proof."""
