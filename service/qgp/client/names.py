"""Changing a name, such that a repeat after a lost reply undoes nothing that was done meanwhile."""

from qgp.client.transport import Body, Transport, name_path
from qgp.errors import ConflictError, NotFoundError

_MOVED = "name_moved"


def change(transport: Transport, name: str, model_id: str | None) -> bytes | None:
    """Point the name at a model, or remove it. Returns the reply, or None if only the name shows success."""
    before = _holder(transport, name)

    def check_unmoved() -> None:
        if (now := _holder(transport, name)) != before:
            detail = (
                f"A reply was lost, and the name {name!r} has since moved to {now or 'no model'}. "
                "The request was not repeated, since that would undo the move."
            )
            raise ConflictError(detail, _MOVED)

    method, body = ("DELETE", None) if model_id is None else ("PUT", Body.json({"model": model_id}))
    headers = None if model_id is None else {"Accept": "application/json"}
    try:
        return transport.send(method, name_path(name), body, headers, check_unmoved).content
    except ConflictError as error:
        if error.code == _MOVED and _holder(transport, name) == model_id:
            return None
        raise


def _holder(transport: Transport, name: str) -> str | None:
    try:
        return str(transport.json("GET", name_path(name))["models"][0]["id"])
    except NotFoundError:
        return None
