"""How each mechanism is turned off from outside, so that the product needs no switches."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.accuracy.ablation.measure import Mechanism
from qgp.core.ensemble.levels import SCORES

Step = Callable[..., Any]

_GP = "qgp.core.learners.warped_gp"
_PRE = "qgp.core.preprocessing"


def _gives(result: Any) -> Step:
    return lambda *arguments, **options: result


def _equal_noise(place: int) -> Step:
    """With one of the two factors of each row's noise left at 1."""

    def row_noise(step: Step, *arguments: Any) -> list[Any]:
        factors = list(step(*arguments))
        factors[place] = np.ones_like(factors[place])
        return factors

    return row_noise


def _no_steps(tune: Step, prior: Any, patches: Any, start: Any, *rest: Any) -> Any:
    return tune(prior, patches, start, 0)


def _one_shape(step: Step, *arguments: Any) -> Any:
    return step(*arguments)[:1]


MECHANISMS = [
    Mechanism("Cycles in a column", f"{_PRE}.derived.find_cycles", _gives([]), bool, "hourly pattern"),
    Mechanism("Calendar days", f"{_PRE}.derived.find_special_days", _gives([]), bool, "pay days"),
    Mechanism("Principal components", f"{_PRE}.derived.find_components", _gives(None), bool, "spectrum"),
    Mechanism("Difference of twin columns", f"{_PRE}.derived.find_differences", _gives([]), bool, "trips"),
    Mechanism("Asinh of a column", f"{_PRE}.encoding._best_asinh", _gives(None), bool, "skewed columns"),
    Mechanism(
        "Target encoding",
        f"{_PRE}.inputs.fit_target_encodings",
        _gives(((), [])),
        lambda found: found[0],
        "many levels",
    ),
    Mechanism("Grid of y", f"{_PRE}.support.grid", _gives(None), lambda grid: grid is not None, "counts"),
    Mechanism("Hurdles", "qgp.core.learners.hurdle.point_masses", _gives(np.empty(0)), len, "often zero"),
    Mechanism("Lookup", "qgp.core.methods.auto.fit_lookup", _gives(None), bool, "price list"),
    Mechanism(
        "Warps",
        f"{_GP}.searching.promising_power",
        _gives(1.0),
        lambda power: power != 1,
        "many decades",
    ),
    Mechanism("Pilot with no warp", f"{_GP}.searching._unwarped_pilots", _gives([]), bool),
    Mechanism("Smoother kernels", f"{_GP}.searching._smoother_pilots", _gives([]), bool, "smooth surface"),
    Mechanism(
        "Third term of the kernel", f"{_GP}.searching._layered_pilots", _gives([]), bool, "pairs of columns"
    ),
    Mechanism(
        "Restart for a code",
        f"{_GP}.pilot.code_column",
        _gives(None),
        lambda column: column is not None,
        "number as code",
    ),
    Mechanism("Noise that varies", f"{_GP}.pilot.Pilot.row_noise", _equal_noise(0), made_for="varying noise"),
    Mechanism("Outliers count less", f"{_GP}.pilot.Pilot.row_noise", _equal_noise(1), made_for="typos"),
    Mechanism("Second tuning", f"{_GP}.searching.tune", _no_steps),
    Mechanism(
        "Mixing of columns",
        f"{_GP}.searching._with_mixing",
        lambda step, tuned, *rest: tuned,
        lambda tuned: tuned.prior.mixed,
        "slanted ridges",
    ),
    Mechanism("Nearest-neighbour GP", f"{_GP}.searching.search_metric", _gives(None), bool, "fine detail"),
    Mechanism(
        "Undoing a row's influence",
        "qgp.core.gp.influence.Influence.undone",
        lambda step, influence, errors, rows, neighbours: errors.astype(float),
        made_for="fine detail",
        reused_in=f"{_GP}.searching.search_metric",
    ),
    Mechanism("Optimism", f"{_GP}.residuals._optimism", _gives(0.0), made_for="many columns"),
    Mechanism("Skew that varies", f"{_GP}.residuals.fit_skew", _gives(None), bool, "varying skew"),
    Mechanism("Shape by the mean", f"{_GP}.residuals.fit_shapes", _one_shape, made_for="two humps"),
    Mechanism("Forest", "qgp.core.learners.forest._fit_if_it_helps", _gives(None), bool, "sharp rules"),
    Mechanism("Calibration", "qgp.core.ensemble.calibration._true_scores", _gives(SCORES)),
    Mechanism(
        "Chances on a coarse grid",
        "qgp.core.methods.auto.conditional.calibrate_cells",
        lambda step, table, outcomes, scaler: (scaler, 0.0),
        lambda found: found[0].moves is not None,
        "three grades",
    ),
]
