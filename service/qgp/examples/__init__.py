"""Small public tables to try qgp on. `examples.json` names each one's target, source and licence."""

from pathlib import Path

from qgp.errors import InputError

FOLDER = Path(__file__).parent


def path(name: str) -> Path:
    """The CSV file of a bundled table, such as `"motorcycle"`."""
    files = {file.stem: file for file in sorted(FOLDER.glob("*.csv"))}
    if name not in files:
        raise InputError(f"There is no example {name!r}. The examples are {', '.join(files)}.")
    return files[name]
