"""The options that several commands take, and the client that they lead to."""

import warnings
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from qgp.client import File

ServerUrl = Annotated[
    str | None, typer.Option("--url", help="The server; by default QGP_URL, or else http://127.0.0.1:8000.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's name or id.")]
ModelId = Annotated[str, typer.Argument(metavar="ID", help="A model's id, as `qgp models` shows it.")]
Event = Annotated[
    str | None,
    typer.Option(help="A column: true or 1 where y was seen, false or 0 where the truth is above y."),
]
TableFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A CSV, Parquet or xlsx file, or - for standard input.")
]
Reader = Callable[[Path], "File"]
"""Gives a file the options that say how it is read."""


def _option(name: str, kind: Any, text: str) -> Parameter:
    annotation = Annotated[kind | None, typer.Option(help=text, rich_help_panel="How the file is read")]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_CONNECTING = [
    Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context),
    Parameter("url", Parameter.KEYWORD_ONLY, default=None, annotation=ServerUrl),
]
_READING = [
    _option("encoding", str, "A CSV file's encoding, if not UTF-8."),
    _option("delimiter", str, "A CSV file's delimiter, if it is not detected: one sign, tab or space."),
    _option("decimal", str, "The decimal mark, a point or a comma."),
    _option("date_order", str, "For dates such as 01/02/2024: dmy, mdy or ymd."),
    _option("sheet", str, "The sheet of an xlsx file."),
    _option("header", int, "The header's line, from 1, if it is not detected."),
    _option("lines", str, "The first and last line of the rows to read, as in 49-144."),
    _option("missing", list[str], "A further value that means missing, such as -200; repeat it."),
    _option("zero", list[str], "A further value that means 0, such as T; repeat it."),
]


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--url`, and a client of that server as its argument `client`.

    One that has an argument `read` also gets the options for files, and a `Reader` for them there.
    Typer has no groups of options, and reads them from the signature, so that is what this extends.
    """
    own = dict(signature(command).parameters)
    del own["client"]
    reading = _READING if own.pop("read", None) else []

    @wraps(command)
    def run(context: typer.Context, url: str | None, **arguments: Any) -> None:
        from qgp.client import Client, File, ServerWarning

        if options := {each.name: arguments.pop(each.name) for each in reading}:
            arguments["read"] = lambda path: File("/dev/stdin" if path == Path("-") else path, **options)
        with (
            warnings.catch_warnings(action="always", category=ServerWarning),
            Client(url or context.obj) as client,  # `--url` may come before the command, too
        ):
            warnings.showwarning = lambda message, *_: say(f"warning: {message}")
            command(client, **arguments)

    parameters = [*own.values(), *_CONNECTING, *reading]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def printable(text: str) -> str:
    """One line, free of the control characters with which users' text could drive a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def say(message: str) -> None:
    """A line for the person, kept apart from the results on standard output."""
    typer.echo(f"qgp: {printable(message)}", err=True)
