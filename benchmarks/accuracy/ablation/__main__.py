"""Turns off one mechanism of `auto` at a time, and prints as Markdown what each gains and costs.

--models names the mechanisms. Each table's outcomes are kept in --out, so a run resumes where it stopped.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_limits

from benchmarks import command
from benchmarks.accuracy.ablation.cases import Case, of_source
from benchmarks.accuracy.ablation.inputs import INPUTS
from benchmarks.accuracy.ablation.measure import ALL_ON, Mechanism, Outcome, measure
from benchmarks.accuracy.ablation.mechanisms import MECHANISMS
from benchmarks.command import header, row
from benchmarks.datasets import Source

Outcomes = dict[str, dict[str, Outcome]]
"""By table, and then as `measure` gives them."""

_SUITES = "development", "groups"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = command.parser("accuracy.ablation", __doc__)
    parser.add_argument("--again", action="store_true", help="measure even where outcomes are kept")
    options = parser.parse_args(arguments)
    sources = [Source(suite=suite) for suite in _SUITES] + ([Source(options.data)] if options.data else [])
    real = {name: case for source in sources for name, case in of_source(source).items()}
    by_name = {mechanism.name: mechanism for mechanism in MECHANISMS}
    mechanisms = [by_name[name] for name in command.choose("--models", options.models, by_name)]

    outcomes: Outcomes = {}
    for name in command.choose("--tables", options.tables, real | INPUTS):
        if wanted := [each for each in mechanisms if name in real or each.made_for == name]:
            path = options.out / f"{name}.json"
            outcomes[name] = _kept_or_measured(path, (real | INPUTS)[name], wanted, options.again)
    print(*page(mechanisms, outcomes), sep="\n")


def _kept_or_measured(path: Path, case: Case, wanted: list[Mechanism], again: bool) -> dict[str, Outcome]:
    kept = json.loads(path.read_bytes()) if path.exists() and not again else {}
    if any(mechanism.name not in kept for mechanism in wanted):
        with threadpool_limits(1):
            kept = measure(case, wanted)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(kept))
    return {name: Outcome(*outcome) for name, outcome in kept.items()}


def page(mechanisms: Sequence[Mechanism], outcomes: Outcomes) -> Iterator[str]:
    """A gain is the rise in loss without the mechanism. Means are geometric, over the real tables."""
    yield header("Mechanism", "Mean gain", "Share of time", "Greatest gain", "Gain on its own input")
    for mechanism in mechanisms:
        yield row(mechanism.name, *_cells(mechanism, outcomes))


def _cells(mechanism: Mechanism, outcomes: Outcomes) -> list[str]:
    tried = {table: each for table, each in outcomes.items() if mechanism.name in each}
    losses = {table: each[mechanism.name].loss / each[ALL_ON].loss for table, each in tried.items()}
    times = {table: each[mechanism.name].seconds / each[ALL_ON].seconds for table, each in tried.items()}

    def gain_on(table: str | None) -> str:
        return f"{_gain(losses[table])} ({table})" if table in losses and losses[table] != 1 else "–"

    real = [table for table in tried if table not in INPUTS]
    if not real:
        return ["–", "–", "–", gain_on(mechanism.made_for)]
    loss, time = (geometric_mean(ratios[table] for table in real) for ratios in (losses, times))
    best = max(real, key=losses.__getitem__)
    return [_gain(loss), f"{1 - time:z.0%}", gain_on(best), gain_on(mechanism.made_for)]


def _gain(ratio: float) -> str:
    return f"{ratio - 1:z.1%}" if ratio < 1.1 else f"{ratio - 1:,.0%}"


if __name__ == "__main__":
    main()
