"""The summary in a model's row: the fields of its `Record` that are kept as JSON, and their versions.

To change those fields, add a function to `MIGRATIONS`. A row is brought up to date whenever it is read.
"""

from collections.abc import Callable

from qgp.store.record import Json

UNREADABLE = "model_unreadable"


def _with_validation(summary: Json) -> Json:
    """Diagnostics that do not say how they were got are from when there was only one way."""
    found = summary["diagnostics"]
    return summary | {"diagnostics": {"validation": "leave_one_out"} | found} if found else summary


MIGRATIONS: list[Callable[[Json], Json]] = [_with_validation]
"""The first takes a summary from version 1 to version 2, the second from 2 to 3, and so on."""


def latest_version() -> int:
    return len(MIGRATIONS) + 1


def new(
    method: str, rows: int, target: str | None, features: list[Json], warnings: list[Json], **others: object
) -> Json:
    """The summary of a job that has not ended. `others` are fields that have a default in `Record`."""
    known = {"method": method, "rows": rows, "target": target, "features": features, "warnings": warnings}
    return known | others | {"fit_seconds": None, "diagnostics": {}, "error": None}


def is_readable(version: int) -> bool:
    return version <= latest_version()


def read(summary: Json, version: int) -> Json:
    """The summary in the latest version.

    One from a later qgp is blank but for its error, so that its model can still be listed and deleted.
    """
    if not is_readable(version):
        detail = (
            f"The model's record is in version {version}, but this qgp reads up to version "
            f"{latest_version()}. Upgrade qgp, or train the model again."
        )
        return new("unknown", 0, None, [], []) | {"error": {"code": UNREADABLE, "detail": detail}}
    for migrate in MIGRATIONS[version - 1 :]:
        summary = migrate(summary)
    return summary
