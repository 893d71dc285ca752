"""The commands that train models and look after them."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from qgp.cli import reports
from qgp.cli.options import (
    AsJson,
    Event,
    ModelId,
    Reader,
    TableFile,
    say,
    with_client,
)
from qgp.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from qgp.client import Client, ModelInfo

_MOST_IDS = 3

commands = typer.Typer()


@commands.command()
@with_client
def fit(
    client: "Client",
    read: Reader,
    file: TableFile,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    name: Annotated[
        str | None, typer.Option(help="A name that the model takes over once it is ready.")
    ] = None,
    method: Annotated[str, typer.Option(help="auto, qgp, hqgp or sparse_qgp.")] = "auto",
    feature: Annotated[
        list[str] | None, typer.Option(help="A column to predict from; repeat it. By default, all others.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(help="A number column to treat as categories; repeat it.")
    ] = None,
    lower: Annotated[float | None, typer.Option(help="No answer lies below this.")] = None,
    upper: Annotated[float | None, typer.Option(help="No answer lies above this.")] = None,
    increasing: Annotated[
        list[str] | None, typer.Option(help="A number column along which no quantile may fall; repeat it.")
    ] = None,
    decreasing: Annotated[
        list[str] | None, typer.Option(help="A number column along which no quantile may rise; repeat it.")
    ] = None,
    exposure: Annotated[
        str | None, typer.Option(help="A positive column to which the mean is proportional.")
    ] = None,
    weight: Annotated[str | None, typer.Option(help="A column of relative importances.")] = None,
    time: Annotated[
        list[str] | None,
        typer.Option(help="The column that orders the rows; repeat it for a year and a week, or the like."),
    ] = None,
    gaps: Annotated[
        str | None, typer.Option(help="With --time: zero if a moment with no row had a y of 0, or unknown.")
    ] = None,
    sum_to: Annotated[
        str | None, typer.Option(help="With --time: a step such as P1D or P1W, to add the rows up to.")
    ] = None,
    group: Annotated[
        list[str] | None, typer.Option(help="A column that names the subject or the series; repeat it.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(help="With --time: how many steps ahead the scores are for.")
    ] = None,
    event: Event = None,
    ended: Annotated[
        list[str] | None, typer.Option(help="With --event: a value that means that y was seen; repeat it.")
    ] = None,
    row_id: Annotated[
        str | None, typer.Option(help="The column that identifies a row, so that an outcome can correct it.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same file and seed give the same model.")] = 0,
    wait: Annotated[bool, typer.Option(help="Wait until the model is ready.")] = True,
    as_json: AsJson = False,
) -> None:
    """Train a model on a file, and say how good it is."""
    model = client.fit(
        read(file),
        target=target,
        name=name,
        method=method,
        features=feature,
        categorical=categorical,
        lower=lower,
        upper=upper,
        increasing=increasing,
        decreasing=decreasing,
        exposure=exposure,
        weight=weight,
        time=time[0] if time and len(time) == 1 else time or None,
        gaps=gaps,
        sum_to=sum_to,
        ended=ended or None,
        group=group,
        horizon=horizon,
        event=event,
        row_id=row_id,
        seed=seed,
        wait=False,
    )
    model = waited(client, model) if wait else model
    typer.echo(model.model_dump_json(indent=2) if as_json else reports.summary(model))


@commands.command()
@with_client
def models(
    client: "Client",
    name: Annotated[str | None, typer.Option(help="Only models of this name.")] = None,
    status: Annotated[
        str | None, typer.Option(help="Only queued, running, ready, failed or cancelled ones.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON per model.")] = False,
) -> None:
    """List the models, newest first."""
    found = list(islice(client.models(name=name, status=status), limit))
    if not found:
        say("No model matches." if name or status else "There are no models yet. Train one with `qgp fit`.")
    else:
        typer.echo(
            "\n".join(model.model_dump_json() for model in found) if as_json else reports.listing(found)
        )


@commands.command()
@with_client
def promote(
    client: "Client",
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A ready model's name or id.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name that callers use.")],
) -> None:
    """Point a name at a model, to promote it or to roll back."""
    typer.echo(f"{name} now points to {client.promote(model, name).id}.")


@commands.command()
@with_client
def cancel(client: "Client", model: ModelId) -> None:
    """Stop a model's training."""
    typer.echo(f"{model} is {client.cancel(_id(client, model, 'cancel')).status}.")


@commands.command()
@with_client
def delete(client: "Client", model: ModelId) -> None:
    """Remove a model and its data for good."""
    client.delete(_id(client, model, "delete"))
    typer.echo(f"{model} is deleted.")


def waited(client: "Client", model: "ModelInfo") -> "ModelInfo":
    try:
        return client.wait(model)
    except KeyboardInterrupt:
        say(f"Training goes on. Stop it with: qgp cancel {model.id}")
        raise


def _id(client: "Client", model: str, command: str) -> str:
    """A name may stand for several models, so its refusal gives the ids to choose from."""
    if model.startswith("m_"):
        return model
    found = [f"{each.id} ({each.status})" for each in islice(client.models(name=model), _MOST_IDS)]
    if not found:
        raise NotFoundError(f"No model has the id or name {model!r}.")
    raise InputError(
        f"`qgp {command}` takes an id, since names move. The newest named {model}: {', '.join(found)}."
    )
