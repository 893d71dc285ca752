"""The learner that docs/design.md shows, on its own in the list."""

import re
from pathlib import Path

import numpy as np
import pytest

from qgp.core import learners, state
from qgp.core.data import Dataset, Roles
from tests.core.small import trained

DESIGN = Path(__file__).parents[3] / "docs" / "design.md"


@pytest.mark.parametrize("roles", [Roles(), Roles(group=1)], ids=["plain", "group"])
def test_one_file_and_one_line_add_a_learner(roles, rng, monkeypatch):
    monkeypatch.setattr(state, "PARTS", dict(state.PARTS))
    names = {"__name__": __name__, "Floats": np.ndarray}
    exec(re.search(r"```python no-run\n(.*?)```", DESIGN.read_text(), re.DOTALL)[1], names)
    monkeypatch.setattr(learners, "LEARNERS", [(names["search"], 0.01)])
    x = np.c_[rng.normal(size=2000), rng.integers(100, size=2000)]

    fit = trained("auto", Dataset(x, rng.normal(size=2000), np.ones(2000), np.array([0, 100]), roles))

    restored = state.load(type(fit.predictor), state.dump(fit.predictor))
    assert fit.hyperparameters["members"] == [{"share": 1, "learner": "marginal"}]
    quantiles = restored.predict(np.array([[0.0, -1]])).quantiles([0.1, 0.9])
    assert quantiles[0] == pytest.approx([-1.28, 1.28], abs=0.1)
