"""The route that shows how a table would be read."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from qgp.api.handling import work
from qgp.api.handling.bodies import receive
from qgp.api.schemas import replies
from qgp.api.schemas.fields import TableFields
from qgp.api.specification import described
from qgp.api.transport.encoding import json_reply
from qgp.tables import preview

router = APIRouter(tags=["Models"])
"""Open to read keys."""


@router.post("/columns", **described(replies.Columns, body=TableFields))
async def columns(request: Request) -> Response:
    """The table's columns as training would read them, and its likely time and group. Nothing is stored."""
    async with receive(request, TableFields) as body:
        table = (await body.fields(TableFields)).x
    return json_reply(vars(await work.run(request, body.lane, lambda: preview(table))))
