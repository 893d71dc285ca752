"""The version of the stored format, which models, queued training sets and pickled estimators share."""

from functools import cache
from importlib import metadata
from typing import TypeVar

from qgp.core.methods import PLAN_VERSION
from qgp.core.state import State, dump, load, unreadable
from qgp.models.migrations import MIGRATIONS

T = TypeVar("T")

FORMAT_VERSION = 3


@cache
def qgp_version() -> str:
    return metadata.version("qgp")


def stamped(part: object) -> State:
    """A stored part as one dict of arrays and JSON values, with the version."""
    return {"format_version": FORMAT_VERSION, **dump(part)}


def restored(kind: type[T], state: State) -> T:
    """The inverse of `stamped`, in this or any earlier version. Raises `ConflictError` for anything else."""
    state = dict(state)
    version = state.pop("format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        readable = f"this version of qgp reads formats 1 to {FORMAT_VERSION}"
        raise unreadable(f"The model is stored in format {version}, but {readable}.")
    for earlier in range(version, FORMAT_VERSION):
        try:
            state = MIGRATIONS[earlier](state)
        except KeyError as error:
            raise unreadable(f"The model does not follow format {earlier}, at {error}.") from error
    return load(kind, _without_foreign_plan(state))


def _without_foreign_plan(state: State) -> State:
    """A plan has a version of its own. One of another is dropped, and the next update searches afresh."""
    if isinstance(lineage := state.get("lineage"), dict):
        return state | {"lineage": _without_foreign_plan(lineage)}
    if isinstance(plan := state.get("plan"), dict) and plan.get("version") != PLAN_VERSION:
        return state | {"plan": None}
    return state
