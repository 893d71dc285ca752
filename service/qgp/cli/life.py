"""The commands for a model's life after the fit: moving it, watching it and updating it."""

from pathlib import Path
from typing import Annotated

import typer

from qgp.cli import reports
from qgp.cli.options import AsJson, ModelName, ServerUrl, connect, say

NewName = Annotated[str | None, typer.Option(help="A name that the new model takes over.")]

commands = typer.Typer()


@commands.command()
def export(
    context: typer.Context,
    model: ModelName,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write; by default MODEL.qgp.")
    ] = None,
    url: ServerUrl = None,
) -> None:
    """Write a model to one file, for `qgp import` or `qgp.load`. It holds training rows."""
    with connect(context, url) as client:
        file = client.export(model, output or f"{model}.qgp")
    say(f"{model} is in {file}.")


@commands.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `qgp export`.")],
    name: NewName = None,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Store an exported model on this server."""
    with connect(context, url) as client:
        model = client.import_model(file, name=name)
    typer.echo(model.model_dump_json(indent=2) if as_json else reports.summary(model))


@commands.command()
def unname(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name to remove.")],
    url: ServerUrl = None,
) -> None:
    """Remove a name and its history. Its models stay."""
    with connect(context, url) as client:
        client.delete_name(name)
    typer.echo(f"The name {name} is removed.")


@commands.command()
def whoami(context: typer.Context, url: ServerUrl = None) -> None:
    """Say what the key in `QGP_API_KEY` may do: full or read."""
    with connect(context, url) as client:
        typer.echo(client.whoami())
