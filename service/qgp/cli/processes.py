"""The commands that run the service itself."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Annotated

import typer

from qgp.errors import InputError, QgpError

commands = typer.Typer()


def _require_posix() -> None:
    """Locks, process groups and memory limits are POSIX's, and the server cannot be imported without them."""
    if find_spec("fcntl") is None:
        raise QgpError(
            "The server needs a POSIX system such as Linux or macOS. On Windows, run it in WSL or Docker; "
            "the client and QuantileGP need neither."
        )


@contextmanager
def _importing() -> Iterator[None]:
    """Modules are never garbage, and looking for some among them takes a sixth of the start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _settings_errors() -> Iterator[None]:
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        causes = [f"QGP_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()]
        raise InputError("; ".join(causes)) from None


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8000,
) -> None:
    """Run the API, the page and the training slots. `QGP_*` variables configure it."""
    _require_posix()
    with _importing():
        from qgp import api

    with _settings_errors():
        api.serve(host, port)


@commands.command()
def worker() -> None:
    """Run training slots alone, for the queue in `QGP_DATABASE_URL`."""
    _require_posix()
    with _importing():
        from qgp.jobs import run_worker
        from qgp.settings import Settings

    with _settings_errors():
        run_worker(Settings())
