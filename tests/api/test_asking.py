"""Which answers hold up the event loop, and which wait behind the large ones."""

import asyncio
from unittest.mock import MagicMock

import pytest

from qgp.api.routes import asking
from qgp.tables.limits import DEFAULT_LIMITS
from qgp.tables.schema.roles import RoleColumns


@pytest.mark.parametrize(
    ("rows", "increasing", "lane"),
    [(1, (), None), (1, ("area",), "answer"), (500, (), "answer"), (500, ("area",), "large answer")],
)
def test_a_model_with_ordered_columns_counts_as_the_more_work_that_it_is(rows, increasing, lane, monkeypatch):
    async def run(_, lane, task):
        return lane

    monkeypatch.setattr(asking.work, "run", run)
    request, model = MagicMock(), MagicMock()
    request.app.state.qgp.limits, model.encoder.columns = DEFAULT_LIMITS, RoleColumns(increasing=increasing)
    assert asyncio.run(asking.compute(request, model, None, asking.Size(rows, 3), lambda: None)) == lane
