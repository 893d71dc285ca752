"""Eras are now regimes, and cues are covariates."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _renamed(tag: str, **fields: str) -> Callable[[State], State]:
    return lambda old: {fields.get(name, name): value for name, value in old.items()} | {"part": tag}


CHANGES = {
    "roles": _renamed("roles", era="regime"),
    "latest_era": _renamed("latest_regime", era="regime"),
    "lineage": _renamed("lineage", eras="regimes"),
    "series_cues": _renamed("series_covariates"),
    "series_spread": _renamed("series_spread", cues="covariates"),
}
