"""The training fields `increasing`, `decreasing` and `exposure`: their checks and their warnings."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.core.fit import Order
from qgp.errors import InputError
from qgp.tables.notices import Notice, listed, shown
from qgp.tables.parsing.numbers import check_size, read_numbers
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.inference import Inferred, unit_warnings
from qgp.tables.schema.roles import RoleColumns, check_exposure
from qgp.tables.table import CellError, Table

_COSTLY = 0.05  # of the loss
_LEAST_AMOUNTS = 5  # above 0, as for the rows of any fit


def check_known(columns: RoleColumns, method: str, event: str | None) -> None:
    """Refuse whatever the guarantees would not hold with."""
    ordered = "increasing" if columns.increasing else "decreasing" if columns.decreasing else None
    field = ordered if columns.exposure is None else "exposure"
    if field is None:
        return
    if method != "auto":
        raise InputError(f"{field} needs method auto.")
    if columns.exposure is not None and event is not None:
        raise InputError(
            "exposure cannot be combined with event, since a duration does not accumulate over an exposure. "
            "Give the time at risk as the target, with event; or the number of events, with exposure."
        )
    if columns.exposure is not None and columns.time is not None and ordered:
        raise InputError(
            f"exposure cannot be combined with both time and {ordered}. Leave out {ordered}; "
            "or leave out exposure, and name that column in increasing too."
        )


def check_ordered(encoder: Encoder, table: Table) -> None:
    """A constant number is ignored, and so in order. Text is refused, even if it is ignored as an id."""
    for feature in encoder.features:
        if feature.name not in encoder.columns.known or feature.type == "number":
            continue
        if feature.type == "ignored":
            with suppress(CellError):
                read_numbers(table, feature.name)
                continue
        kind = {"datetime": "dates", "category": "categories"}.get(feature.type, "text")
        raise InputError(
            f"increasing and decreasing take columns of numbers, but {shown(feature.name)} holds {kind}."
        )


def infer_exposure(table: Table, name: str) -> Inferred:
    """It is a feature even if it never varies, since answers are in proportion to it."""
    values, style = read_numbers(table, name)
    check_size(table, name, values)
    check_exposure(table, name, values)
    low, high, typical = np.quantile(values, [0, 1, 0.5], method="lower").tolist()
    feature = Feature(name, "number", ("value",), low, high, typical, number_style=style)
    return Inferred(feature, values, values, unit_warnings(name, style))


def check_accumulated(columns: RoleColumns, holder: Table, target: str, y: Floats) -> None:
    """y (rows,) is NaN in the rows that are left out."""
    if columns.exposure is not None and (negative := y < 0).any():
        complaint = "is below 0, but a target that accumulates over an exposure cannot be"
        raise holder.refusal(int(negative.argmax()), target, complaint)


def check_enough_amounts(columns: RoleColumns, target: str, y: Floats) -> None:
    if columns.exposure is None or (np.ptp(y) > 0 and np.sum(y > 0) >= _LEAST_AMOUNTS):
        return
    raise InputError(
        f"With exposure, {shown(target)} must vary, and be above 0 in at least {_LEAST_AMOUNTS} rows.",
        "too_few_rows",
    )


def order_diagnostics(order: Order | None, encoder: Encoder) -> dict[str, Any]:
    if order is None:
        return {}
    return {"order": order._asdict() | {"contradicted": _names(order.contradicted, encoder)}}


def order_warnings(order: Order | None, encoder: Encoder) -> list[Notice]:
    if order is None:
        return []
    cost = "The answers keep to the order"
    if order.cost is not None:
        cost += f", which raises the held-out loss by {max(order.cost, 0):.0%}"
    if names := _names(order.contradicted, encoder):
        message = f"The rows contradict the order that was asked for along {listed(names)}. {cost}."
        return [Notice(code="order_contradicted", message=message)]
    message = f"{cost}. With fewer columns in increasing and decreasing, it would cost less."
    return [Notice(code="order_costly", message=message)] if (order.cost or 0) > _COSTLY else []


def _names(places: Sequence[int], encoder: Encoder) -> list[str]:
    return [encoder.sources[place][0][0] for place in places]
