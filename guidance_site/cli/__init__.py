"""The `condensate` command. Each public module here is one subcommand, named `command`."""

import ast
import importlib
import pkgutil
from pathlib import Path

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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the modules' text, since to import them all takes six times as long."""
        listed = [click.Command(name, help=_help(name)) for name in self.list_commands(ctx)]
        click.Group(commands=listed).format_commands(ctx, formatter)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refused as error:
            raise click.ClickException(str(error)) from None


def _help(name: str) -> str | None:
    module = ast.parse(Path(__file__).with_name(f"{name}.py").read_bytes())
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    return ast.get_docstring(functions["command"])


@click.group(cls=Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="condensate-guidance", prog_name="condensate")
def main() -> None:
    """Guide coding agents, and send them back when they stop without proof."""
