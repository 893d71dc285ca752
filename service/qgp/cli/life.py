"""The commands for a model's life after the fit: moving it, watching it and updating it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from qgp.cli import reports
from qgp.cli.models import waited
from qgp.cli.options import (
    AsJson,
    DateOrder,
    Decimal,
    Delimiter,
    Encoding,
    Header,
    Lines,
    Missing,
    ModelName,
    ServerUrl,
    Sheet,
    TableFile,
    Zero,
    connect,
    say,
)

NewName = Annotated[str | None, typer.Option(help="A name that the new model takes over.")]
Target = Annotated[str | None, typer.Option(help="The column that holds y; by default, training's.")]
Event = Annotated[
    str | None, typer.Option(help="The column that says where y was seen; by default, training's.")
]
RowId = Annotated[str | None, typer.Option(help="The column that identifies a row; by default, training's.")]

_DRIFTED = 3  # an exit status that no error has

commands = typer.Typer()


@commands.command()
def export(
    context: typer.Context,
    model: ModelName,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write; by default MODEL.qgp.")
    ] = None,
    training_rows: Annotated[bool, typer.Option(help="Include the rows that an update needs.")] = True,
    url: ServerUrl = None,
) -> None:
    """Write a model to one file, for `qgp import` or `qgp.load`. It holds training rows."""
    with connect(context, url) as client:
        file = client.export(model, output or f"{model}.qgp", training_rows=training_rows)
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
def record(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    target: Target = None,
    event: Event = None,
    row_id: RowId = None,
    key: Annotated[str | None, typer.Option(help="An Idempotency-Key: a rerun gets the first reply.")] = None,
    as_json: AsJson = False,
    url: ServerUrl = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
    header: Header = None,
    lines: Lines = None,
    missing: Missing = None,
    zero: Zero = None,
) -> None:
    """Record rows whose outcome has become known, for `qgp monitor` and `qgp update`."""
    from qgp.client import File

    with connect(context, url) as client:
        table = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
        done = client.record(model, table, target=target, event=event, row_id=row_id, key=key)
    said = (
        f"Batch {done.batch}: {done.rows:,} new, {done.replaced:,} corrected, {done.repeated:,} repeated. "
        f"{model} now has {done.total_rows:,} outcomes."
    )
    typer.echo(done.model_dump_json(indent=2) if as_json else said)


@commands.command()
def outcomes(
    context: typer.Context,
    model: ModelName,
    rows: Annotated[bool, typer.Option("--rows", help="Write the rows that count, as CSV.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """List the batches of recorded outcomes, newest first."""
    with connect(context, url) as client:
        if rows:
            typer.echo(client.outcomes_csv(model), nl=False)
            return
        found = client.batches(model)
    listed = [batch.model_dump(mode="json") for batch in found]
    typer.echo(json.dumps(listed, indent=2) if as_json else reports.batches(found))


@commands.command()
def unrecord(
    context: typer.Context,
    model: ModelName,
    batch: Annotated[str, typer.Argument(metavar="BATCH", help="As `qgp outcomes` lists it.")],
    url: ServerUrl = None,
) -> None:
    """Take back a batch of outcomes. The next update unlearns it."""
    with connect(context, url) as client:
        client.delete_batch(model, batch)
    typer.echo(f"Batch {batch} is deleted.")


@commands.command()
def monitor(
    context: typer.Context,
    model: ModelName,
    last: Annotated[int | None, typer.Option(help="Only so many of the latest rows.")] = None,
    period: Annotated[str | None, typer.Option(help="day, week, month or year.")] = None,
    by: Annotated[str | None, typer.Option(help="A column whose groups are also judged one by one.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help=f"Exit with status {_DRIFTED} if it has drifted.")
    ] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Say whether a model's ranges still hold on its recorded outcomes."""
    with connect(context, url) as client:
        report = client.monitor(model, last=last, period=period, by=by)
    typer.echo(report.model_dump_json(indent=2) if as_json else reports.monitor(report))
    if check and report.status == "drifted":
        raise typer.Exit(_DRIFTED)


@commands.command()
def update(
    context: typer.Context,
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
    url: ServerUrl = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    sheet: Sheet = None,
    header: Header = None,
    lines: Lines = None,
    missing: Missing = None,
    zero: Zero = None,
) -> None:
    """Make a new model from this one, its outcomes and any new rows. With --name, that name moves to it."""
    from qgp.client import File

    path = Path("/dev/stdin") if file == Path("-") else file
    table = path and File(path, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
    with connect(context, url) as client:
        child = client.update(
            model, table, target=target, event=event, row_id=row_id, since=since, name=name, wait=False
        )
        child = waited(client, child) if wait else child
    typer.echo(child.model_dump_json(indent=2) if as_json else reports.summary(child))
    if name is None and not model.startswith("m_"):
        say(f"{model} still points to the old model. To switch: qgp promote {child.id} {model}")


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
