"""The `qgp` command. Commands import what they need when they run, so that `--help` is instant."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from qgp.cli import answers, life, models, processes
from qgp.cli.options import ServerUrl, say
from qgp.errors import QgpError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for commands in (processes.commands, models.commands, answers.commands, life.commands):
    app.add_typer(commands)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    url: ServerUrl = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Conditional quantiles that never cross. Start with `qgp serve`, then `qgp fit`."""
    context.obj = url
    if show_version:
        typer.echo(f"qgp {version('qgp')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main() -> None:
    """Run a command. Any error that the user can mend is one line on standard error."""
    status = 1
    try:
        status = app(prog_name="qgp", standalone_mode=False)
    except typer.TyperException as error:
        say(f"{error.format_message()} (see --help)")
        status = error.exit_code
    except QgpError as error:
        say(error.detail)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    sys.exit(status)
