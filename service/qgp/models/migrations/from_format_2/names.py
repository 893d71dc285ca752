"""Eras are now regimes."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _renamed(tag: str, **fields: str) -> Callable[[State], State]:
    return lambda old: {fields.get(name, name): value for name, value in old.items()} | {"part": tag}


CHANGES = {
    "roles": _renamed("roles", era="regime"),
    "latest_era": _renamed("latest_regime", era="regime"),
    "lineage": _renamed("lineage", eras="regimes"),
}
