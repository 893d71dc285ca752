"""Exports with their lineages and queued jobs: those of released versions, and those of real tables."""

import gzip
import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

from qgp import examples
from qgp.models import prepare
from qgp.models.storage import Export
from qgp.models.updating.lineage import Lineage
from qgp.tables import from_python
from tests.fixtures.stored_lineages import new_rows
from tests.fixtures.stored_models import EXAMPLES, FOLDER
from tests.models.fitting import ask, is_sound
from tests.models.living import Living, fitted, trained

BUNDLED = json.loads((examples.FOLDER / "examples.json").read_text())


def files(pattern):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(pattern)), ids=lambda path: path.stem)


def expected(path):
    found = json.loads(path.with_suffix(".json").read_text())
    return found["x"], found["tau"], np.array(found["quantiles"])


def moved(kept, rows):
    """Through a file, after which it must give the very same answers."""
    export = Export.from_bytes(Export(kept.model, None, None, None, 0.0, kept.lineage).to_bytes())
    np.testing.assert_array_equal(ask(export.model, rows), ask(kept.model, rows))
    return Living(export.model, export.lineage)


@files("exported-*.gz")
def test_a_released_export_opens_gives_its_answers_and_is_updated(path):
    export, (x, tau, quantiles) = Export.from_bytes(gzip.decompress(path.read_bytes())), expected(path)
    np.testing.assert_allclose(ask(export.model, x, tau), quantiles, rtol=1e-6, atol=1e-6)
    rows = new_rows(path.stem.split("-")[1])
    child = moved(Living(export.model, export.lineage).updated(rows), x)
    assert child.model.rows == export.model.rows + len(rows)
    found = ask(child.model, x)
    is_reached = ~np.isnan(found).all(axis=0)
    assert is_reached[0] if "conversions" in path.stem else is_reached.all()  # most conversions never come
    assert is_sound(found[:, is_reached])


@files("*.job")
def test_a_released_job_is_fitted(path):
    """With a fixed kernel its answers are too. `auto` may change, but only by a part of its 80% range."""
    (x, tau, quantiles), model = expected(path), fitted(Lineage.from_state(joblib.load(path))).model
    found, usual = ask(model, x, tau)[:, 1:4], quantiles[:, 1:4]
    allowed = 1e-6 if "fixed" in path.stem else 0.15
    if path.stem == "training-shops-v2":  # asked as far ahead as its past is long, where ranges are now wider
        assert np.all(np.ptp(found, axis=1) > np.ptp(usual, axis=1))
        allowed = np.array([0.2, 0.05, 0.2])
    assert np.all(np.abs(found - usual) < allowed * np.ptp(usual, axis=1).max())
    assert ("update" in model.diagnostics) == path.stem.startswith("update")


@files("forecaster-*.pickle")
def test_a_released_estimator_forecasts(path):
    x, tau, quantiles = expected(path)
    found = pickle.loads(path.read_bytes()).predict(pd.DataFrame(x), tau)
    np.testing.assert_allclose(found, quantiles, rtol=1e-6, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_learner_moves_with_its_lineage(name):
    x, y, options, rows = EXAMPLES[name]()
    moved(fitted(Lineage(prepare(from_python(x), y, options))), rows)


@pytest.mark.slow
@pytest.mark.parametrize("about", BUNDLED, ids=lambda about: about["name"])
def test_every_bundled_table_moves_and_so_does_its_update(about):
    rows = pd.read_csv(examples.path(about["name"])).rename(columns={about["target"]: "y"})
    parent = moved(trained(rows[:-5], time=about.get("time"), event=about.get("event")), rows[::20])
    moved(parent.updated(rows[-5:]), rows[::20])
