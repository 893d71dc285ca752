"""The options that several commands take, and the client that they lead to."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from qgp.client import Client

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
    Path,
    typer.Argument(
        metavar="FILE",
        help="A CSV, Parquet or xlsx file, or - for standard input.",
        callback=lambda path: Path("/dev/stdin") if path == Path("-") else path,
    ),
]


def _reading(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="How the file is read")


Encoding = Annotated[str | None, _reading("A CSV file's encoding, if not UTF-8.")]
Delimiter = Annotated[
    str | None, _reading("A CSV file's delimiter, if it is not detected: one sign, tab or space.")
]
Decimal = Annotated[str | None, _reading("The decimal mark, a point or a comma.")]
DateOrder = Annotated[str | None, _reading("For dates such as 01/02/2024: dmy, mdy or ymd.")]
Sheet = Annotated[str | None, _reading("The sheet of an xlsx file.")]
Header = Annotated[int | None, _reading("The header's line, from 1, if it is not detected.")]
Lines = Annotated[str | None, _reading("The first and last line of the rows to read, as in 49-144.")]
Zero = Annotated[list[str] | None, _reading("A further value that means 0, such as T; repeat it.")]
Missing = Annotated[
    list[str] | None, _reading("A further value that means missing, such as -200; repeat it.")
]


def printable(text: str) -> str:
    """One line, free of the control characters with which users' text could drive a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def say(message: str) -> None:
    """A line for the person, kept apart from the results on standard output."""
    typer.echo(f"qgp: {printable(message)}", err=True)


@contextmanager
def connect(context: typer.Context, url: str | None) -> Iterator["Client"]:
    """A client for the `--url` given after the command or before it. Its warnings become lines."""
    from qgp.client import Client, ServerWarning

    with (
        warnings.catch_warnings(action="always", category=ServerWarning),
        Client(url or context.obj) as client,
    ):
        warnings.showwarning = lambda message, *_: say(f"warning: {message}")
        yield client
