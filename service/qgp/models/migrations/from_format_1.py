"""Format 1 to 2: every part gets its tag, its new field names, and the constants that format 1 assumed."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

State = dict[str, Any]

_SCORES = np.sinh(np.linspace(-1.9, 1.9, 45)) * (3.3 / np.sinh(1.9))
_CORRELATIONS = {"gaussian": "squared_exponential", "smooth": "matern52", "rough": "matern12"}
_SOFTENING = 1e-6


def migrate(old: State) -> State:
    """Of a model, or of a queued training set."""
    encoder = old["encoder"]
    described = {
        "encoder": _part("table_encoder", encoder, features=[_feature(each) for each in encoder["features"]]),
        "target_style": _part("number_style", old["target_style"]),
    }
    if "predictor" not in old:
        fixed = _optional(lambda given: _part("hyperparameters", given), old["settings"]["hyperparameters"])
        settings = _part("method_settings", old["settings"], hyperparameters=fixed)
        return _part("training_set", old, **described, settings=settings)
    if old["is_constant"]:
        predictor = _part("constant", old["predictor"])
    else:
        predictor = (_auto if old["method"] == "auto" else _paper)(old["predictor"])
    return _part("model", old, "is_constant", **described, predictor=predictor)


def _part(tag: str, old: State, /, *dropped: str, **changed: Any) -> State:
    """`old` under a tag, without the `dropped` fields, and with the `changed` ones."""
    return {"part": tag, **{name: value for name, value in old.items() if name not in dropped}, **changed}


def _optional(convert: Callable[[State], State], old: State | None) -> State | None:
    return None if old is None else convert(old)


def _feature(old: State) -> State:
    styles = {name: _part(name, old[name]) for name in ("number_style", "date_style")}
    return _part("feature", old, **styles)


def _paper(old: State) -> State:
    def kernel(of: State) -> State:
        return _part("ard_kernel", of["kernel"], jitter=1e-10)

    def field(given: State) -> State:
        locations = _part("points", given["locations"])
        return _part("noise_field", given, kernel=kernel(given), locations=locations, nugget=1e-6, reach=12.0)

    posterior = old["posterior"]
    basis = _part("points", posterior["basis"])
    return _part(
        "paper",
        old,
        encoder=_part("point_encoder", old["encoder"]),
        scaler=_part("standard_scaler", old["scaler"]),
        posterior=_part("ard_posterior", posterior, kernel=kernel(posterior), basis=basis),
        field=_optional(field, old["field"]),
    )


def _auto(old: State) -> State:
    encoder, outcome = old["encoder"], old["outcome"]
    numbers = _part("number_scaler", encoder["numbers"])
    inputs = {
        "part": "inputs",
        "target_encodings": [_part("target_encoding", each) for each in old["effects"]],
        "encoder": _part(
            "one_hot_encoder", encoder, "group", numbers=numbers, flag_height=1.4, ties=encoder["group"]
        ),
        "basis": _basis(old["basis"]),
    }
    conditional = _part(
        "conditional",
        old,
        *("effects", "encoder", "basis", "outcome", "spikes", "echo"),
        inputs=inputs,
        ensemble=_ensemble(old["ensemble"]),
        calibration={"part": "calibration", "scores": outcome["scores"], "bend": outcome["bend"]},
        scaler=_part("target_scaler", outcome, "scores", "bend"),
        hurdles=[_hurdle(each) for each in old["spikes"]],
    )
    lookup = _optional(lambda echo: _part("lookup", echo, "chance", probability=echo["chance"]), old["echo"])
    return {"part": "auto", "conditional": conditional, "lookup": lookup}


def _ensemble(old: State) -> State:
    members = [_warped_gp(each) for each in old["members"]]
    sizes = [len(each["shapes"]) + (each["raw"] is not None) for each in old["members"]]
    *weights, of_neighbours = np.split(old["shares"], np.cumsum(sizes, dtype=int))
    if old["crowd"] is not None:
        members.append(_neighbour_quantiles(old["crowd"]))
        weights.append(of_neighbours)
    smoother = _smoother(old["rows"])
    return _part(
        "ensemble", old, "crowd", "shares", "rows", members=members, weights=weights, smoother=smoother
    )


def _smoother(rows: int) -> Any:
    blurred = _SCORES[:, None] + special.ndtri((np.arange(64) + 0.5) / 64) / rows**0.3
    cell = _SCORES[1:-1].searchsorted(blurred)
    along = ((blurred - _SCORES[cell]) / np.diff(_SCORES)[cell])[..., None]
    unit = np.eye(len(_SCORES))
    return (unit[cell] * (1 - along) + unit[cell + 1] * along).mean(axis=1).T


def _warped_gp(old: State) -> State:
    return _part(
        "warped_gp",
        old,
        *("surface", "local"),
        warp=_part("box_cox", old["warp"]),
        posterior=_posterior(old["surface"]),
        nearest=_optional(_nearest_neighbour_gp, old["local"]),
        scale=_part("scale", old["scale"], regression=_additive(old["scale"]["regression"])),
        shapes=[_part("shape_table", each) for each in old["shapes"]],
        raw=_optional(lambda table: _part("shape_table", table), old["raw"]),
    )


def _posterior(old: State) -> State:
    kernel = old["kernel"]
    jitter = 1e-12 * float(kernel["variances"].sum())
    for term in kernel["terms"]:
        rounding = 1e-8 if term["profile"] == "rough" else 1e-12
        jitter += rounding * term["variance"] * (1 + float(term["rate"] @ term["rate"]) / 10)
    converted = _part(
        "kernel",
        kernel,
        "variances",
        basis=_basis(kernel["basis"]),
        terms=[_term(each) for each in kernel["terms"]],
        explicit_variances=kernel["variances"],
    )
    return _part("posterior", old, kernel=converted, least_variance=kernel["noise"] + 100 * jitter)


def _term(old: State) -> State:
    return _part(
        "stationary_term",
        old,
        *("profile", "rate"),
        correlation=_CORRELATIONS[old["profile"]],
        inverse_lengths=old["rate"],
        on_ranks=old["profile"] == "rough",
        softening=0.0 if old["profile"] == "gaussian" else _SOFTENING,
    )


def _basis(old: State) -> State:
    return _part("basis", old, "ramps", piecewise=_part("piecewise_linear", old["ramps"]))


def _additive(old: State) -> State:
    return _part("additive", old, "ramps", piecewise=_part("piecewise_linear", old["ramps"]))


def _search(of: State) -> State:
    return _part("neighbour_search", of["neighbours"], dimensions=10, slack=1.0)


def _nearest_neighbour_gp(old: State) -> State:
    return _part(
        "nearest_neighbour_gp", old, "neighbours", search=_search(old), count=48, softening=_SOFTENING
    )


def _neighbour_quantiles(old: State) -> State:
    return _part(
        "neighbour_quantiles",
        old,
        *("neighbours", "ranked"),
        search=_search(old),
        on_ranks=old["ranked"],
        searched=old["counts"][-1],
        scores=_SCORES,
        rows_beyond=1.25,
    )


def _hurdle(old: State) -> State:
    return _part(
        "hurdle",
        old,
        *("surface", "odds"),
        posterior=_posterior(old["surface"]),
        regression=_additive(old["odds"]),
        most_log_odds=12.0,
    )
