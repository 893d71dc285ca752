"""The commands that ask a model something."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qgp.cli import reports
from qgp.cli.options import (
    AsJson,
    DateOrder,
    Decimal,
    Delimiter,
    Encoding,
    Event,
    Header,
    Lines,
    Missing,
    ModelName,
    ServerUrl,
    Sheet,
    TableFile,
    Zero,
    connect,
)
from qgp.errors import InputError

if TYPE_CHECKING:
    from qgp.client import File
    from qgp.core.data import Floats

_TAU = [0.1, 0.5, 0.9]
Tau = Annotated[
    list[float] | None, typer.Option(help="A level between 0 and 1; repeat it. By default 0.1, 0.5 and 0.9.")
]
Keep = Annotated[
    list[str] | None, typer.Option(help="An input column to copy, such as an id, or * for all; repeat it.")
]
OnError = Annotated[
    str | None, typer.Option(help="fail, the default; or null, to leave a bad row's answers empty and go on.")
]

commands = typer.Typer()


@commands.command()
def predict(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    elapsed: Annotated[
        str | None, typer.Option(help="A number or a column: answer given that y is above it.")
    ] = None,
    on_error: OnError = None,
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
    """Write the quantiles of a file's rows as CSV to standard output."""
    from qgp.client import File

    rows = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
    _stream(
        context, url, model, rows, "quantiles", elapsed=elapsed, tau=tau or _TAU, keep=keep, on_error=on_error
    )


@commands.command()
def summary(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    on_error: OnError = None,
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
    """Write each row's mean, deviation and expected shortfalls as CSV to standard output."""
    from qgp.client import File

    rows = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
    _stream(context, url, model, rows, "summary", tau=tau or _TAU, keep=keep, on_error=on_error)


@commands.command()
def explain(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    on_error: OnError = None,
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
    """Write each column's contribution to each row's quantiles as CSV to standard output."""
    from qgp.client import File

    rows = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
    _stream(context, url, model, rows, "explain", tau=tau or _TAU, keep=keep, on_error=on_error)


def _stream(
    context: typer.Context, url: str | None, model: str, file: "File", answer: str, **fields: Any
) -> None:
    """Each piece is written as it arrives. A bar would garble rows that go to the same screen."""
    with connect(context, url) as client:
        try:
            for lines in client.stream_csv(model, file, answer, progress=not sys.stdout.isatty(), **fields):
                typer.echo(lines, nl=False)
        except InputError as error:
            if error.code != "invalid_cell" or fields["on_error"] == "null":
                raise
            raise InputError(f"{error.detail} To answer the other rows, add --on-error null.") from None


@commands.command()
def forecast(
    context: typer.Context,
    model: ModelName,
    steps: Annotated[int, typer.Option(help="How many moments to go on from each series' last row.")],
    tau: Tau = None,
    group: Annotated[
        list[str] | None,
        typer.Option(help="A series, as a value for each group column in turn; repeat it. By default, all."),
    ] = None,
    plan: Annotated[
        Path | None,
        typer.Option(help="A file of the other features: a row for each series, or each series and moment."),
    ] = None,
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
    """Write each series' next moments and their quantiles as CSV to standard output."""
    from qgp.client import File

    rows = plan and File(plan, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
    with connect(context, url) as client:
        x, quantiles = client.forecast(model, steps, tau or _TAU, groups=group or None, x=rows)
    _write_csv(x, tau or _TAU, quantiles)


@commands.command()
def backtest(
    context: typer.Context,
    model: ModelName,
    tau: Tau = None,
    group: Annotated[
        list[str] | None, typer.Option(help="Only this series; repeat it for each group column.")
    ] = None,
    url: ServerUrl = None,
) -> None:
    """Write the held-out rows behind the diagnostics, and their quantiles, as CSV to standard output."""
    with connect(context, url) as client:
        typer.echo(client.backtest_csv(model, tau or _TAU, group=group or None), nl=False)


@commands.command()
def totals(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    by: Annotated[
        list[str] | None, typer.Option(help="A column whose values each get a total; repeat it.")
    ] = None,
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
    """Write the quantiles of the sum over a file's rows as CSV to standard output."""
    from qgp.client import File

    with connect(context, url) as client:
        rows = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
        keys, quantiles = client.totals(model, rows, tau or _TAU, by=by)
    cells = [key if isinstance(key, list) else [key] for key in keys]
    _write_csv({name: [key[at] for key in cells] for at, name in enumerate(by or ())}, tau or _TAU, quantiles)


def _write_csv(columns: dict[str, list[Any]], tau: list[float], quantiles: "Floats") -> None:
    from qgp.tables import Table
    from qgp.tables.writing import answer_lines, quantile_names

    table = Table(dict(columns), len(quantiles))
    for lines in answer_lines(table, list(columns), quantile_names(tau), quantiles):
        typer.echo(lines, nl=False)


@commands.command()
def evaluate(
    context: typer.Context,
    model: ModelName,
    file: TableFile,
    target: Annotated[
        str | None, typer.Option(help="The column of outcomes; by default, the model's target.")
    ] = None,
    tau: Annotated[list[float] | None, typer.Option(help="A level to score; repeat it.")] = None,
    by: Annotated[str | None, typer.Option(help="A column whose groups are also scored one by one.")] = None,
    period: Annotated[str | None, typer.Option(help="For a date in --by: day, week, month or year.")] = None,
    weight: Annotated[str | None, typer.Option(help="A column of relative importances.")] = None,
    event: Event = None,
    against: Annotated[str | None, typer.Option(help="Another model, to compare losses with.")] = None,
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
    """Score a model on rows whose outcomes are known."""
    from qgp.client import File

    with connect(context, url) as client:
        rows = File(file, encoding, delimiter, decimal, date_order, sheet, header, missing, lines, zero)
        scores = client.evaluate(
            model,
            rows,
            target=target,
            tau=tau,
            by=by,
            period=period,
            weight=weight,
            event=event,
            against=against,
        )
    typer.echo(scores.model_dump_json(indent=2) if as_json else reports.evaluation(scores, by))


@commands.command()
def plot(
    context: typer.Context,
    model: ModelName,
    feature: Annotated[
        str | None, typer.Option(help="The feature to plot along; by default, the time or the most relevant.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(help="The series to plot; repeat it for each group column.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="An .svg file to write; by default, standard output."),
    ] = None,
    url: ServerUrl = None,
) -> None:
    """Draw a model's fan chart as SVG."""
    if output and output.suffix.lower() not in (".svg", ""):
        raise typer.BadParameter(
            f"the chart is SVG, so name the file {output.stem}.svg.", param_hint="--output"
        )
    with connect(context, url) as client:
        svg = client.plot(model, feature, group=group).encode()
    if output:
        output.write_bytes(svg)
    else:
        typer.echo(svg, nl=False)
