"""The version of the stored format, which models and queued training sets share."""

from qgp.core.state import State, dump
from qgp.errors import ConflictError

FORMAT_VERSION = 1


def stamped(value: object) -> State:
    """A dataclass as one dict of arrays and JSON values, with the version."""
    return {"format_version": FORMAT_VERSION, **dump(value)}


def unstamped(state: State) -> State:
    """The fields of a stored dict, if this version can read them."""
    fields = dict(state)
    if (version := fields.pop("format_version", None)) != FORMAT_VERSION:
        raise ConflictError(
            f"The model is stored in format {version}, but this version of qgp reads format "
            f"{FORMAT_VERSION}. Upgrade qgp, or train the model again.",
            "model_unreadable",
        )
    return fields
