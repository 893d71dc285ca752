"""Whether a model's ranges held on the rows that it did not see, in a word and a sentence.

Where rows tie with a quantile q, as counts and grades do, it is right if P(y < q) ≤ τ ≤ P(y ≤ q).
So a range is narrow only if it holds too few rows with its ends, and wide only if too many without them.
"""

import math
from typing import Any, NamedTuple

_LEVEL, _LOWER, _UPPER = 0.9, 0.05, 0.95
_LEAST_ROWS = 30  # of which three would lie outside the range
_LEAST_HORIZONS = 6  # in a series; its later half then holds three forecasts that share no row
_LEAST_SLACK = 0.025  # a miss that is too small to matter
_QUANTILE_SLACK = 2.5  # times the range's: the median's share varies more, and seven levels are looked at
_LOSS_SLACK = 5  # times the same: a loss may be 12% above the baseline's by chance, and more with few rows


class Verdict(NamedTuple):
    """held: the share of rows within the 90% range, its ends included; None if that is not known."""

    verdict: str
    held: float | None
    message: str


def judge(diagnostics: dict[str, Any], rows: int) -> Verdict:
    """Of a model that was fitted to so many rows."""
    if not any(diagnostics["baseline_pinball"]):
        return Verdict("unknown", None, "The target never varies, so there is no range.")
    at_most = dict(zip(diagnostics["tau"], diagnostics["coverage"], strict=True))
    below = dict(zip(diagnostics["tau"], diagnostics.get("below", diagnostics["coverage"]), strict=True))
    rows = _scored_rows(diagnostics, rows)
    slack = max(2 * math.sqrt(_LEVEL * (1 - _LEVEL) / rows), _LEAST_SLACK)  # two standard errors
    held, inside = at_most[_UPPER] - below[_LOWER], below[_UPPER] - at_most[_LOWER]
    fact = f"The 90% range held {held:.0%} of the rows."
    misses = {tau: max(below[tau] - tau, tau - at_most[tau]) for tau in at_most}

    highest = diagnostics.get("highest_tau")
    if highest is not None and (worse := _worse_than_no_features(diagnostics, highest, slack)):
        message = f"The quantile at {worse[0]} is further from the outcomes than one that uses no features."
        return Verdict("uneven", None, f"{message} Do not rely on it.")
    if highest is not None and highest < _UPPER:
        checked = {tau: miss for tau, miss in misses.items() if tau <= highest}
        return _judge_lower_levels(checked, slack, diagnostics.get("never_ends"))
    may_tie = "below" not in diagnostics  # as in the records of qgp 0.1.0
    if may_tie and at_most[_LOWER] > _LOWER + slack and at_most[_UPPER] >= _LEVEL - slack:
        message = (
            f"{at_most[_LOWER]:.0%} of the rows were at or below the 90% range's lower end, and this model's "
            "record does not say how many of them equal it. Train it again to find out."
        )
        return Verdict("unknown", None, message)
    if rows < _LEAST_ROWS:
        return Verdict("unknown", held, f"{fact} They are too few to judge by.")
    if held < _LEVEL - slack:
        return Verdict("narrow", held, f"{fact} Expect more surprises than it says.")
    if inside > _LEVEL + slack:
        return Verdict("wide", held, f"{fact} It errs on the safe side.")
    if diagnostics.get("series_moments", math.inf) < _LEAST_HORIZONS * diagnostics.get("horizon", 0):
        message = (
            f"{fact} But a typical series has only {diagnostics['series_moments']:,} moments, too few to "
            f"check forecasts of {diagnostics['horizon']:,} steps. Real ranges are made wider for that."
        )
        return Verdict("unknown", held, message)
    if max(misses.values()) > _QUANTILE_SLACK * slack:
        return Verdict("uneven", held, f"{fact} But some quantiles miss their share.")
    if held > _LEVEL + slack:
        return Verdict("ok", held, f"{fact} That is over 90% because many rows equal one of its ends.")
    return Verdict("ok", held, fact)


def _worse_than_no_features(diagnostics: dict[str, Any], highest: float, slack: float) -> list[float]:
    """The checked levels whose loss is clearly above the baseline's.

    Such a quantile can hold its share overall, by being far too high in some rows and too low in the rest.
    """
    losses = zip(diagnostics["tau"], diagnostics["pinball"], diagnostics["baseline_pinball"], strict=True)
    return [tau for tau, loss, plain in losses if tau <= highest and loss > plain * (1 + _LOSS_SLACK * slack)]


def _judge_lower_levels(misses: dict[float, float], slack: float, never_ends: float | None) -> Verdict:
    """Where so many rows are censored that the range's upper end cannot be checked, or does not exist."""
    fact = "Too many outcomes are still open to check the top of the 90% range."
    if never_ends is not None:
        fact = f"About {100 * never_ends:.3g}% of the cases never end, so the 90% range has no top to check."
    if not misses:
        return Verdict("unknown", None, fact)
    checked = f"{fact} The quantiles up to {max(misses)}"
    if max(misses.values()) > _QUANTILE_SLACK * slack:
        return Verdict("uneven", None, f"{checked} can be, and some miss their share.")
    return Verdict("unknown" if never_ends is None else "ok", None, f"{checked} hold their share.")


def _scored_rows(diagnostics: dict[str, Any], rows: int) -> int:
    """A model with a time is scored on a part of its rows: those in the bands up to its horizon.

    Censored rows say little, and do not count.
    """
    bands = [
        band for band in diagnostics.get("by_horizon", ()) if band["first_step"] <= diagnostics["horizon"]
    ]
    scored = min(rows, sum(band["rows"] for band in bands)) if bands else rows
    return max(int(scored * (1 - diagnostics.get("censored", 0))), 1)
