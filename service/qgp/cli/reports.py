"""Results as plain text: no colours or boxes, and no wrapping, so that `grep` and `awk` can read them too."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from qgp.cli.options import printable

if TYPE_CHECKING:
    from qgp.client import Batch, Evaluation, ModelInfo, Monitor
    from qgp.replies import Difference, Watched

_MOST_FEATURES = 5


def _table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = [
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    ]
    return "\n".join("  ".join(row).rstrip() for row in padded)


def _number(value: float) -> str:
    return f"{value:.0f}" if 1e4 <= value < 1e15 else f"{value:.4g}"


def summary(model: "ModelInfo") -> str:
    rows = [
        ("model", f"{model.name} ({model.id})" if model.name else model.id),
        ("target", f"{model.target}, from {model.rows:,} rows"),
    ]
    if model.parent:
        added = (
            f", with {model.diagnostics['update']['new_rows']:,} new rows"
            if "update" in model.diagnostics
            else ""
        )
        rows.append(("parent", model.parent + added))
    if model.time is not None:
        time = model.time if isinstance(model.time, str) else " and ".join(model.time)
        rows.append(("time", f"{time}, {'irregular' if model.step is None else f'in steps of {model.step}'}"))
    if model.group:
        rows.append(("group", ", ".join(model.group)))
    if not model.diagnostics:
        return _table([*rows, ("status", model.status)])
    facts = model.diagnostics
    ranked = sorted(facts["relevance"].items(), key=lambda item: -item[1])
    total = sum(share for _, share in ranked) or 1
    features = [f"{name} {share / total:.0%}" for name, share in ranked[:_MOST_FEATURES]]
    features += [f"and {len(ranked) - _MOST_FEATURES} more"] * (len(ranked) > _MOST_FEATURES)
    loss, baseline = _mean(facts["pinball"]), _mean(facts["baseline_pinball"])
    rows += [
        ("features", ", ".join(features) or "none"),
        ("method", f"{model.method}, fitted in {model.fit_seconds:.1f} s"),
        ("pinball", f"{_number(loss)} on {_validation(facts)}, against {_number(baseline)} with no features"),
        ("coverage", _coverage(facts["tau"], facts)),
    ]
    if facts.get("naive_pinball"):
        rows.append(
            ("naive", f"pinball {_number(_mean(facts['naive_pinball']))} for the last season's value")
        )
    if held := _totals(facts.get("totals") or {}):
        rows.append(("totals", f"the 90% range of a sum held {held}"))
    if "censored" in facts:
        rows.append(("censored", f"{facts['censored']:.0%} of the rows{_cut_off(facts.get('follow_up'))}"))
    if model.calibration:
        rows.append(("ranges", f"{model.calibration.verdict}. {model.calibration.message}"))
    others = [
        (name.replace("_", " "), facts[name]) for name in ("known_groups", "new_groups") if name in facts
    ]
    others += [(_steps(band["first_step"], band["last_step"]), band) for band in facts.get("by_horizon", ())]
    rows += [
        (name, f"pinball {_number(_mean(scores['pinball']))}; coverage {_coverage(facts['tau'], scores)}")
        for name, scores in others
    ]
    return _table(rows)


def _totals(totals: dict[str, Any]) -> str:
    sums = {"over time": totals.get("over_time"), "across series": totals.get("across_series")}
    sums |= {f"by {column}": own for column, own in (totals.get("group") or {}).items()}
    return ", ".join(f"{own['held']:.0%} {name}" for name, own in sums.items() if own)


def _validation(facts: dict[str, Any]) -> str:
    """The rows on which the main scores were got."""
    if facts.get("validation") == "forward":
        return f"later rows, {_steps(1, facts['horizon'])} ahead"
    return "groups left out" if facts.get("validation") == "by_group" else "rows left out"


def _cut_off(follow_up: float | None) -> str:
    return "" if follow_up is None else f"; losses count y up to {_number(follow_up)}, where follow-up ends"


def _steps(first: int, last: int) -> str:
    return f"step {last}" if first == last else f"steps {first} to {last}"


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def _coverage(levels: list[float], scores: dict[str, Any]) -> str:
    coverage = dict(zip(levels, scores["coverage"], strict=True))
    return ", ".join(f"{coverage[tau]:.0%} at tau {tau}" for tau in (0.05, 0.5, 0.95))


def listing(models: "Sequence[ModelInfo]") -> str:
    rows = [
        (
            model.id,
            ",".join(model.names) or "-",
            model.status,
            model.method,
            str(model.rows),
            f"{model.created_at:%Y-%m-%dT%H:%MZ}",
            model.target or "-",
        )
        for model in models
    ]
    return _table([("id", "names", "status", "method", "rows", "created", "target"), *rows])


def monitor(report: "Monitor") -> str:
    parts = [f"{report.status.replace('_', ' ')}: {report.rows:,} outcomes, now of {report.model}"]
    if report.calibration:
        parts[0] += f"\nLately: {printable(report.calibration.message)}"
    if report.drift:
        parts[0] += f"\n{printable(report.drift.message)}"
    if report.coverage and report.pinball:
        columns = report.tau, report.coverage, report.claimed.coverage, report.pinball, report.claimed.pinball
        rows = [
            (str(tau), f"{coverage:.3f}", f"{claimed:.3f}", _number(loss), _number(claimed_loss))
            for tau, coverage, claimed, loss, claimed_loss in zip(*columns, strict=True)
        ]
        parts.append(_table([("tau", "coverage", "claimed", "pinball", "claimed"), *rows]))
    if len(report.periods) > 1:
        parts.append(_watched(report.tau, "start", [(str(each.start), each) for each in report.periods]))
    if len(report.models) > 1:
        stints = [(each.model, each.since, str(each.rows)) for each in report.models[-10:]]
        parts.append(_table([("model", "since", "rows"), *stints]))
    if report.groups:
        groups = [("(missing)" if each.value is None else each.value, each) for each in report.groups]
        parts.append(_watched(report.tau, "group", groups))
    return "\n\n".join(parts)


def _difference(found: "Difference") -> str:
    mean = f"Mean pinball loss, less that of {found.against}: {_number(found.mean)}"
    if found.lower is None or found.upper is None:
        return f"{mean}. These rows are too few to say how sure that is."
    better = "This model is better" if found.upper < 0 else "The other is better"
    verdict = "Neither is clearly better" if found.lower <= 0 <= found.upper else better
    return f"{mean} (90% interval {_number(found.lower)} to {_number(found.upper)}). {verdict}."


def _watched(tau: list[float], title: str, parts: "Sequence[tuple[str, Watched]]") -> str:
    shown = [tau.index(level) for level in (0.1, 0.5, 0.9)]
    header = (title, "rows", *(f"coverage@{tau[at]}" for at in shown), "pinball", "status")
    rows = [
        (
            label,
            str(each.rows),
            *(f"{each.coverage[at]:.3f}" for at in shown),
            _number(_mean(each.pinball)),
            each.status,
        )
        for label, each in parts
        if each.coverage and each.pinball
    ]
    return _table([header, *rows])


def batches(found: "Sequence[Batch]") -> str:
    header = "batch", "recorded", "new", "corrected", "repeated", "model"
    rows = [
        (
            each.batch,
            f"{each.recorded_at:%Y-%m-%d %H:%M}",
            *map(str, (each.rows, each.replaced, each.repeated)),
            each.model,
        )
        for each in found
    ]
    return _table([header, *rows])


def evaluation(scores: "Evaluation", by: str | None) -> str:
    levels = zip(scores.tau, scores.coverage, scores.pinball, strict=True)
    rows = [(str(tau), f"{coverage:.3f}", _number(loss)) for tau, coverage, loss in levels]
    parts = [
        f"{scores.rows:,} rows, CRPS {_number(scores.crps)}{_cut_off(scores.follow_up)}",
        _table([("tau", "coverage", "pinball"), *rows]),
    ]
    if scores.difference:
        parts.append(_difference(scores.difference))
    if by and scores.groups:
        header = (by, "rows", "crps", *(f"coverage@{tau}" for tau in scores.tau))
        groups = [
            (
                "(missing)" if group.value is None else group.value,
                str(group.rows),
                _number(group.crps),
                *(f"{coverage:.3f}" for coverage in group.coverage),
            )
            for group in scores.groups
        ]
        parts.append(_table([header, *groups]))
    return "\n\n".join(parts)
