import json
import pickle

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from qgp import QuantileGP
from qgp.core.methods import METHODS
from qgp.core.state import PARTS
from qgp.errors import ConflictError
from qgp.models import Model, TrainOptions, prepare, train
from qgp.models.migrations import MIGRATIONS
from qgp.models.migrations.versions import FORMAT_VERSION, restored, stamped
from qgp.models.packing import unpack
from qgp.models.storage import Export
from qgp.models.updating.lineage import Lineage
from qgp.models.updating.new_rows import NewRows
from qgp.models.updating.outcomes import MARKS, SCORED, Outcomes
from qgp.models.updating.sent import SentRows
from qgp.store.migrations.encoded_outcomes import as_sent
from qgp.tables import from_json
from tests.fixtures.stored_lineages import CASES
from tests.fixtures.stored_models import EXAMPLES, FOLDER, ROWS, TAU, example
from tests.models.fitting import ask, fit
from tests.models.living import trained


def is_plain(value):
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray):
        return value.dtype != object
    return type(value) in (str, int, float, bool, type(None))


def stored(name):
    return joblib.load(FOLDER / f"{name}.joblib")


def check_answers(name, quantiles_at):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    found = quantiles_at(expected["x"], expected["tau"])
    np.testing.assert_allclose(found, expected["quantiles"], rtol=1e-6, atol=1e-6)


def parts_of(state):
    """Every tagged dict within a state."""
    if isinstance(state, dict) and state.get("part") in PARTS:
        yield state
    for item in state.values() if isinstance(state, dict) else state if isinstance(state, list) else ():
        yield from parts_of(item)


def fixtures(pattern):
    return sorted(path.stem for path in FOLDER.glob(pattern))


MODELS = [name for name in fixtures("*.joblib") if not name.startswith("queued")]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_stored_by_any_version_gives_its_answers(name):
    model = Model.from_state(stored(name))
    check_answers(name, lambda x, tau: ask(model, x, tau))
    again = Model.from_state(model.to_state())
    check_answers(name, lambda x, tau: ask(again, x, tau))


@pytest.mark.parametrize("name", fixtures("queued-*.joblib"))
def test_a_training_set_queued_by_any_version_is_fitted(name):
    model = train(Lineage.from_state(stored(name)).training)
    check_answers(name, lambda x, tau: ask(model, x, tau))


@pytest.mark.parametrize("name", fixtures("estimator-*.pickle"))
def test_an_estimator_pickled_by_any_version_predicts_and_clones(name):
    estimator = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    check_answers(name, estimator.predict)
    assert clone(estimator).get_params() == QuantileGP(quantiles=TAU, lower=0).get_params()


@pytest.mark.parametrize("name", fixtures("export-*.qgp"))
def test_a_model_exported_by_any_version_answers_and_is_updated_with_its_outcomes(name):
    export = Export.from_bytes((FOLDER / f"{name}.qgp").read_bytes())
    check_answers(name, lambda x, tau: ask(export.model, x, tau))
    blobs = joblib.load(FOLDER / f"{name.replace('export', 'outcomes')}.blobs")
    if "sent" in blobs:
        sent = SentRows.from_bytes(blobs["sent"])
        np.testing.assert_array_equal(sent.contents(), np.frombuffer(blobs["marks"], MARKS)["content"])
    else:
        sent = as_sent(export.model, restored(NewRows, unpack(blobs["inputs"])))
    outcomes = Outcomes(sent, np.frombuffer(blobs["scored"], SCORED), np.zeros(10, MARKS))
    np.testing.assert_array_equal(outcomes.scored["y"], outcomes.rows.y)
    assert export.lineage.extended([outcomes]).fitted()[0].rows == export.model.rows + 10


@pytest.mark.slow
def test_every_part_is_in_a_fixture_or_in_a_plan():
    """Fixtures count once migrated. The `CASES`, from which each format's are written, run afresh."""
    parts = [Model.from_state(stored(name)) for name in MODELS]
    parts += [Lineage.from_state(stored(name)) for name in fixtures("queued-*.joblib")]
    parts += [Export.from_bytes(path.read_bytes()) for path in FOLDER.glob("export-*.qgp")]
    parts += [restored(NewRows, unpack(joblib.load(FOLDER / "outcomes-v2.blobs")["inputs"]))]
    parts += [part for rows, count, options in CASES.values() for part in trained(rows(count, 0), **options)]
    for x, y, options, _ in (EXAMPLES[name]() for name in ("rules", "humps", "orders")):
        parts.append(Lineage(prepare(from_json(x), y, options)).fitted()[1])
    assert {part["part"] for each in parts for part in parts_of(stamped(each))} == set(PARTS)


def test_every_earlier_format_has_a_migration():
    assert list(MIGRATIONS) == list(range(1, FORMAT_VERSION))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.update(part="oracle"), "a part, 'oracle', that this version"),
        (lambda part: part.update(part="additive"), "'additive' where 'kernel' belongs"),
        (lambda part: part.update(period=7), "part 'kernel' has a field, 'period'"),
        (lambda part: part.pop("noise"), "part 'kernel' lacks the field 'noise'"),
    ],
)
def test_a_part_or_field_that_this_version_does_not_know_is_named(change, message):
    state = Model.from_state(stored("auto-v1")).to_state()
    change(next(part for part in parts_of(state) if part["part"] == "kernel"))
    with pytest.raises(ConflictError, match=message) as refusal:
        Model.from_state(state)
    assert refusal.value.code == "model_unreadable"


def test_a_damaged_file_of_format_1_is_unreadable_too():
    state = stored("auto-v1")
    del state["predictor"]["ensemble"]["shares"]
    with pytest.raises(ConflictError, match="does not follow format 1, at 'shares'"):
        Model.from_state(state)


def test_a_column_named_like_the_tag_stays_a_column():
    model = fit({"part": [1, 2, 3, 4, 5, 6]}, [2, 4, 5, 7, 9, 12], "auto")
    assert Model.from_state(model.to_state()).diagnostics["relevance"] == {"part": 1}


@pytest.mark.parametrize("method", METHODS)
def test_a_state_holds_no_class_and_gives_the_same_model(method):
    model = example(method)
    state = model.to_state()
    again = Model.from_state(state)
    assert is_plain(state)
    assert (again.features, again.warnings) == (model.features, model.warnings)
    assert again.diagnostics == model.diagnostics
    np.testing.assert_array_equal(ask(again, ROWS), ask(model, ROWS))


def test_a_constant_model_survives_and_a_newer_format_is_refused():
    state = fit([1, 2, 3, 4, 5], [7] * 5, "auto").to_state()
    assert ask(Model.from_state(state), [9], 0.1).tolist() == [[7]]
    with pytest.raises(ConflictError, match="Upgrade qgp"):
        Model.from_state(state | {"format_version": FORMAT_VERSION + 1})


def test_a_training_set_that_waited_through_an_upgrade_says_so():
    state = Lineage(prepare(from_json([1, 2, 3, 4, 5]), [2, 4, 5, 7, 9], TrainOptions())).to_state()
    assert Lineage.from_state(state).training.y.tolist() == [2, 4, 5, 7, 9]
    with pytest.raises(ConflictError, match="train the model again"):
        Lineage.from_state(state | {"format_version": FORMAT_VERSION + 1})
