"""Later rows were answered by a stack. It stays, and its series learner becomes a forecaster, to observe.

That forecaster starts with volatilities of 1, and a correction whose one tree is a single leaf.
"""

from typing import Any

import numpy as np

from qgp.core.state import TAGS
from qgp.models.migrations.from_format_2.forward_stack import ForwardConditional, ForwardStack, StackedInTime

State = dict[str, Any]

_LIVES, _SIZE = 6, 2
_ROWS = 100  # that each series is taken to have had


def _forecaster(series: State, conditional: State) -> State:
    old = series["forecaster"]
    members, count = old["members"], len(old["members"][0]["posterior"]["last"])
    delays = {"columns": np.zeros(0, int), "persistence": np.zeros(0), "means": np.zeros((count, 0, 4))}
    filters = {name: old[name] for name in ("terms", "effects", "lowest", "highest")} | {
        "part": "series_filters",
        "delays": {"part": "series_delays", **delays},
        "counts": np.r_[np.full(count - 1, _ROWS), 0],
        "tracks": [_track(member, count) for member in members],
    }
    losses = np.array([member["loss"] for member in members])
    weights = 1 + 1e-9 * (losses == losses.min())  # draws go by the heaviest
    return {
        "part": "forecaster",
        "roles": series["roles"],
        "encoder": series["encoder"],
        "scaler": conditional["scaler"],
        "filters": filters,
        "spreads": [_spread(member["spread"]) for member in members],
        "weights": weights / weights.sum(),
        "bend": conditional["calibration"]["bend"],
        "correction": _correction(old["terms"]["timeline"]),
        "shared": {
            "part": "series_shared_shocks",
            "loadings": members[losses.argmin()]["loadings"],
            "shares": np.zeros(0),
        },
    }


def _spread(old: State) -> State:
    """The coefficients that mean the same are kept. Those of the volatility and of the height start at 0."""
    cues, common = old["cues"], old["common"]
    return {
        "part": "forecast_spread",
        "coefficients": np.r_[common[:3], np.zeros(2), cues.get("minor", 0.4) * common[4:]],
        "shape": old["tables"].mean(axis=0),
        "newcomer": old["newcomer"],
        "farthest": cues["farthest"] / cues["timeline"]["gap"],
        "heights": np.array([0.0, 1.0]),
    }


def _correction(timeline: State) -> State:
    steps, zero = timeline["span"] / timeline["gap"], np.zeros(1, int)
    leaf = {"column": zero, "threshold": np.array([np.inf]), "left": zero, "leans_above": np.zeros(1, bool)}
    return {
        "part": "forecast_correction",
        "horizon": max(0.1 * steps, 1.0),
        "trees": {"part": "trees", "count": 1, **leaf},
        "columns": 1,
        "sums": np.zeros((1, 3)),
        "products": np.zeros((5, 6)),
        "life": 0.35 * steps,
        "square": 1.0,
        "width_life": float(_ROWS),
    }


def _track(member: State, count: int) -> State:
    memory = np.zeros((count, 3, _LIVES))
    memory[:, _SIZE] = 1
    is_crowded = member["spread"]["cues"]["floor"] is not None
    return {name: member[name] for name in ("warp", "centre", "unit", "posterior")} | {
        "part": "series_track",
        "wild": 12.0 if is_crowded else 4.0,
        "memory": memory,
        "runs": np.zeros((count, 2)),
    }


def _conditional(old: State) -> State:
    """One for later rows has the series learner as its `joiner`, and as its ensemble's last member."""
    new = {name: value for name, value in old.items() if name != "joiner"}
    ensemble = {name: value for name, value in old["ensemble"].items() if name != "handover"}
    if (series := old.get("joiner")) is None:
        return new | {"ensemble": ensemble}
    tabular = [member for member in ensemble["members"] if member["part"] != "series"]
    used = [kind for member in ensemble["members"][len(tabular) :] for kind in _warps(member)]
    stack = {
        "part": TAGS[ForwardStack],
        "members": tabular,
        "forecaster": _forecaster(series, old),
        "spreads": [member["spread"] for member in series["forecaster"]["members"]],
        "used": np.array([_warps(series).index(kind) for kind in used], int),
        "weights": np.concatenate(ensemble["weights"]),
        "handover": old["ensemble"].get("handover"),
    }
    ensemble |= {"members": [stack], "weights": [np.ones(1)]}
    return new | {"part": TAGS[ForwardConditional], "ensemble": ensemble}


def _warps(series: State) -> list[str]:
    return [member["warp"]["kind"] for member in series["forecaster"]["members"]]


def _auto(old: State) -> State:
    for route in old["routes"]:
        if route["kind"]["part"] == "later":
            (stack,) = route["conditional"]["ensemble"]["members"]
            return {"part": TAGS[StackedInTime], "past": old, "forecaster": stack["forecaster"]}
    return old


def _latest_regime(old: State) -> State:
    """The regime was a last column. The forecaster reads the first in its place, held at the regime."""
    inner: State = old["predictor"]
    if inner["part"] != TAGS[StackedInTime]:
        return old
    forecaster = inner["forecaster"]
    if encoder := forecaster["encoder"]:
        numbers = encoder["numbers"]
        is_regime = numbers["source"] == forecaster["roles"]["regime"]
        held = {name: np.where(is_regime, old["regime"], numbers[name]) for name in ("fill", "low", "high")}
        numbers = numbers | held | {"source": np.where(is_regime, 0, numbers["source"])}
        forecaster = forecaster | {"encoder": encoder | {"numbers": numbers}}
    return inner | {"past": old | {"predictor": inner["past"]}, "forecaster": forecaster}


def _lineage(old: State) -> State:
    """Forecasts now set their own width."""
    has_time = old["training"].get("history") is not None
    return {name: value for name, value in old.items() if not (has_time and name == "shortfall")}


CHANGES = {"lineage": _lineage, "conditional": _conditional, "auto": _auto, "latest_regime": _latest_regime}
