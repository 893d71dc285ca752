"""The progress bar of a fit, or of a file's answers."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from qgp.core.data import Progress, silent


@contextmanager
def reporter(progress: bool | Progress) -> Iterator[Progress]:
    """The user's own callback, or for True a bar on standard error, if someone is there to see it."""
    console = Console(stderr=True)
    if callable(progress):
        yield progress
    elif progress and (console.is_terminal or console.is_jupyter):
        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
        with Bar(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=1)
            yield lambda fraction, stage: bar.update(task, completed=fraction, description=stage)
    else:
        yield silent
