"""The commands for a model's life after the fit: moving it, watching it and updating it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qgp.cli import reports
from qgp.cli.models import waited
from qgp.cli.options import (
    AsJson,
    ModelName,
    Reader,
    TableFile,
    say,
    with_client,
)

if TYPE_CHECKING:
    from qgp.client import Client

NewName = Annotated[str | None, typer.Option(help="A name that the new model takes over.")]
Target = Annotated[str | None, typer.Option(help="The column that holds y; by default, training's.")]
Event = Annotated[
    str | None, typer.Option(help="The column that says where y was seen; by default, training's.")
]
RowId = Annotated[str | None, typer.Option(help="The column that identifies a row; by default, training's.")]

_DRIFTED = 3  # an exit status that no error has

commands = typer.Typer()


@commands.command()
@with_client
def export(
    client: "Client",
    model: ModelName,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write; by default MODEL.qgp.")
    ] = None,
    training_rows: Annotated[bool, typer.Option(help="Include the rows that an update needs.")] = True,
) -> None:
    """Write a model to one file, for `qgp import` or `qgp.load`. It holds training rows."""
    file = client.export(model, output or f"{model}.qgp", training_rows=training_rows)
    say(f"{model} is in {file}.")


@commands.command("import")
@with_client
def import_(
    client: "Client",
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `qgp export`.")],
    name: NewName = None,
    as_json: AsJson = False,
) -> None:
    """Store an exported model on this server."""
    model = client.import_model(file, name=name)
    typer.echo(model.model_dump_json(indent=2) if as_json else reports.summary(model))


@commands.command()
@with_client
def record(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: TableFile,
    target: Target = None,
    event: Event = None,
    row_id: RowId = None,
    key: Annotated[str | None, typer.Option(help="An Idempotency-Key: a rerun gets the first reply.")] = None,
    as_json: AsJson = False,
) -> None:
    """Record rows whose outcome has become known, for `qgp monitor` and `qgp update`."""
    done = client.record(model, read(file), target=target, event=event, row_id=row_id, key=key)
    said = (
        f"Batch {done.batch}: {done.rows:,} new, {done.replaced:,} corrected, {done.repeated:,} repeated. "
        f"{model} now has {done.total_rows:,} outcomes."
    )
    typer.echo(done.model_dump_json(indent=2) if as_json else said)


@commands.command()
@with_client
def outcomes(
    client: "Client",
    model: ModelName,
    rows: Annotated[bool, typer.Option("--rows", help="Write the rows that count, as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the batches of recorded outcomes, newest first."""
    if rows:
        typer.echo(client.outcomes_csv(model), nl=False)
        return
    found = client.batches(model)
    listed = [batch.model_dump(mode="json") for batch in found]
    typer.echo(json.dumps(listed, indent=2) if as_json else reports.batches(found))


@commands.command()
@with_client
def unrecord(
    client: "Client",
    model: ModelName,
    batch: Annotated[str, typer.Argument(metavar="BATCH", help="As `qgp outcomes` lists it.")],
) -> None:
    """Take back a batch of outcomes. The next update unlearns it."""
    client.delete_batch(model, batch)
    typer.echo(f"Batch {batch} is deleted.")


@commands.command()
@with_client
def monitor(
    client: "Client",
    model: ModelName,
    last: Annotated[int | None, typer.Option(help="Only so many of the latest rows.")] = None,
    period: Annotated[str | None, typer.Option(help="day, week, month or year.")] = None,
    by: Annotated[str | None, typer.Option(help="A column whose groups are also judged one by one.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help=f"Exit with status {_DRIFTED} if it has drifted.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say whether a model's ranges still hold on its recorded outcomes."""
    report = client.monitor(model, last=last, period=period, by=by)
    typer.echo(report.model_dump_json(indent=2) if as_json else reports.monitor(report))
    if check and report.status == "drifted":
        raise typer.Exit(_DRIFTED)


@commands.command()
@with_client
def update(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="New rows, or - for standard input, beside the recorded outcomes."
        ),
    ] = None,
    target: Target = None,
    event: Event = None,
    row_id: RowId = None,
    since: Annotated[str | None, typer.Option(help="With a time: forget the rows before this.")] = None,
    name: NewName = None,
    wait: Annotated[bool, typer.Option(help="Wait until the new model is ready.")] = True,
    as_json: AsJson = False,
) -> None:
    """Make a new model from this one, its outcomes and any new rows. With --name, that name moves to it."""
    table = file and read(file)
    child = client.update(
        model, table, target=target, event=event, row_id=row_id, since=since, name=name, wait=False
    )
    child = waited(client, child) if wait else child
    typer.echo(child.model_dump_json(indent=2) if as_json else reports.summary(child))
    if name is None and not model.startswith("m_"):
        say(f"{model} still points to the old model. To switch: qgp promote {child.id} {model}")


@commands.command()
@with_client
def unname(
    client: "Client",
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name to remove.")],
) -> None:
    """Remove a name and its history. Its models stay."""
    client.delete_name(name)
    typer.echo(f"The name {name} is removed.")


@commands.command()
@with_client
def whoami(client: "Client") -> None:
    """Say what the key in `QGP_API_KEY` may do: full or read."""
    typer.echo(client.whoami())
