"""The commands that ask a model something."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qgp.cli import reports
from qgp.cli.options import (
    AsJson,
    Event,
    ModelName,
    Reader,
    TableFile,
    with_client,
)
from qgp.errors import InputError

if TYPE_CHECKING:
    from qgp.client import Client, File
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
@with_client
def predict(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    elapsed: Annotated[
        str | None, typer.Option(help="A number or a column: answer given that y is above it.")
    ] = None,
    on_error: OnError = None,
) -> None:
    """Write the quantiles of a file's rows as CSV to standard output."""
    _stream(
        client, model, read(file), "quantiles", elapsed=elapsed, tau=tau or _TAU, keep=keep, on_error=on_error
    )


@commands.command()
@with_client
def summary(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    on_error: OnError = None,
) -> None:
    """Write each row's mean, deviation and expected shortfalls as CSV to standard output."""
    _stream(client, model, read(file), "summary", tau=tau or _TAU, keep=keep, on_error=on_error)


@commands.command()
@with_client
def explain(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    keep: Keep = None,
    on_error: OnError = None,
) -> None:
    """Write each column's contribution to each row's quantiles as CSV to standard output."""
    _stream(client, model, read(file), "explain", tau=tau or _TAU, keep=keep, on_error=on_error)


def _stream(client: "Client", model: str, file: "File", answer: str, **fields: Any) -> None:
    """Each piece is written as it arrives. A bar would garble rows that go to the same screen."""
    try:
        for lines in client.stream_csv(model, file, answer, progress=not sys.stdout.isatty(), **fields):
            typer.echo(lines, nl=False)
    except InputError as error:
        if error.code != "invalid_cell" or fields["on_error"] == "null":
            raise
        raise InputError(f"{error.detail} To answer the other rows, add --on-error null.") from None


@commands.command()
@with_client
def forecast(
    client: "Client",
    read: Reader,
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
) -> None:
    """Write each series' next moments and their quantiles as CSV to standard output."""
    x, quantiles = client.forecast(model, steps, tau or _TAU, groups=group or None, x=plan and read(plan))
    _write_csv(x, tau or _TAU, quantiles)


@commands.command()
@with_client
def backtest(
    client: "Client",
    model: ModelName,
    tau: Tau = None,
    group: Annotated[
        list[str] | None, typer.Option(help="Only this series; repeat it for each group column.")
    ] = None,
) -> None:
    """Write the held-out rows behind the diagnostics, and their quantiles, as CSV to standard output."""
    typer.echo(client.backtest_csv(model, tau or _TAU, group=group or None), nl=False)


@commands.command()
@with_client
def totals(
    client: "Client",
    read: Reader,
    model: ModelName,
    file: TableFile,
    tau: Tau = None,
    by: Annotated[
        list[str] | None, typer.Option(help="A column whose values each get a total; repeat it.")
    ] = None,
) -> None:
    """Write the quantiles of the sum over a file's rows as CSV to standard output."""
    keys, quantiles = client.totals(model, read(file), tau or _TAU, by=by)
    cells = [key if isinstance(key, list) else [key] for key in keys]
    _write_csv({name: [key[at] for key in cells] for at, name in enumerate(by or ())}, tau or _TAU, quantiles)


def _write_csv(columns: dict[str, list[Any]], tau: list[float], quantiles: "Floats") -> None:
    from qgp.tables import Table
    from qgp.tables.writing import answer_lines, quantile_names

    table = Table(dict(columns), len(quantiles))
    for lines in answer_lines(table, list(columns), quantile_names(tau), quantiles):
        typer.echo(lines, nl=False)


@commands.command()
@with_client
def evaluate(
    client: "Client",
    read: Reader,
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
) -> None:
    """Score a model on rows whose outcomes are known."""
    scores = client.evaluate(
        model,
        read(file),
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
@with_client
def plot(
    client: "Client",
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
) -> None:
    """Draw a model's fan chart as SVG."""
    if output and output.suffix.lower() not in (".svg", ""):
        raise typer.BadParameter(
            f"the chart is SVG, so name the file {output.stem}.svg.", param_hint="--output"
        )
    svg = client.plot(model, feature, group=group).encode()
    if output:
        output.write_bytes(svg)
    else:
        typer.echo(svg, nl=False)
