"""Fitting one case with every mechanism on, and then with each one off."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.ablation.cases import Case
from benchmarks.accuracy.ablation.reuse import Reuse
from benchmarks.datasets import Table
from benchmarks.protocol import ours
from qgp.core.fit import TAU
from qgp.core.scoring.scores import pinball_loss


@dataclass(frozen=True)
class Mechanism:
    """It is turned off by calling `instead` in place of the function that `step` names.

    instead: is given that function, and then its arguments.
    acted: says from that function's result whether it did anything. If it never did, no fit is repeated.
    made_for: the name of the input that it was written for.
    reused_in: the reused step, if any, that calls it, and must therefore be done again.
    """

    name: str
    step: str
    instead: Callable[..., Any]
    acted: Callable[[Any], object] = lambda result: True
    made_for: str | None = None
    reused_in: str = ""

    @contextmanager
    def off(self) -> Iterator[None]:
        step = pkgutil.resolve_name(self.step)
        with patch(self.step, lambda *arguments, **options: self.instead(step, *arguments, **options)):
            yield


class Outcome(NamedTuple):
    """The summed pinball loss at the test rows, and the CPU seconds of the fits."""

    loss: float
    seconds: float


ALL_ON = "all on"


def measure(case: Case, mechanisms: Sequence[Mechanism]) -> dict[str, Outcome]:
    """By the name of the mechanism that was off, or `ALL_ON`."""
    by_split = [_on_split(case, known, test, mechanisms) for known, test in case.splits()]
    return {name: Outcome(*np.sum([each[name] for each in by_split], axis=0)) for name in by_split[0]}


def _on_split(case: Case, known: Table, test: Table, mechanisms: Sequence[Mechanism]) -> dict[str, Outcome]:
    reuse = Reuse()

    def fit() -> Outcome:
        start = reuse.clock()
        predict = ours("auto", known.design)(known.x, known.y, TAU)
        seconds = reuse.clock() - start
        loss = pinball_loss(case.scale(test.y)[:, None], case.scale(predict(test.x)), TAU)
        return Outcome(float(loss.sum()), seconds)

    watches = [_Watch(mechanism, reuse.clock) for mechanism in mechanisms]
    with reuse.applied(), ExitStack() as stack:
        for watch in watches:
            stack.enter_context(watch.applied())
        whole = fit()

    outcomes = {ALL_ON: whole}
    for mechanism, watch in zip(mechanisms, watches, strict=True):
        if watch.acted:
            with reuse.applied(unless_named=mechanism.reused_in), mechanism.off():
                outcomes[mechanism.name] = fit()
        else:
            outcomes[mechanism.name] = Outcome(whole.loss, whole.seconds - watch.seconds)
    return outcomes


@dataclass
class _Watch:
    """Notes whether a mechanism `acted`, and the `seconds` that it took to find out."""

    mechanism: Mechanism
    clock: Callable[[], float]
    acted: bool = False
    seconds: float = 0.0

    @contextmanager
    def applied(self) -> Iterator[None]:
        step = pkgutil.resolve_name(self.mechanism.step)

        def watched(*arguments: Any, **options: Any) -> Any:
            start = self.clock()
            result = step(*arguments, **options)
            self.seconds += self.clock() - start
            self.acted |= bool(self.mechanism.acted(result))
            return result

        with patch(self.mechanism.step, watched):
            yield
