import json

import joblib
import numpy as np
import pytest

from qgp.core.methods import METHODS
from qgp.errors import ConflictError
from qgp.models import Model, TrainingSet, TrainOptions, prepare
from qgp.models.versions import FORMAT_VERSION
from qgp.tables import from_json
from tests.fixtures.stored_models import FOLDER, ROWS, example
from tests.models.fitting import ask, fit


def is_plain(value):
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray):
        return value.dtype != object
    return type(value) in (str, int, float, bool, type(None))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("method", METHODS)
def test_a_model_stored_by_any_version_gives_its_answers(method, version):
    path = FOLDER / f"{method}-v{version}.joblib"
    expected = json.loads(path.with_suffix(".json").read_text())
    answer = Model.from_state(joblib.load(path)).quantiles(from_json(expected["x"]), expected["tau"])
    np.testing.assert_allclose(answer.quantiles, expected["quantiles"], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_state_holds_no_class_and_gives_the_same_model(method):
    model = example(method)
    state = model.to_state()
    restored = Model.from_state(state)
    assert is_plain(state)
    assert (restored.features, restored.warnings) == (model.features, model.warnings)
    assert restored.diagnostics == model.diagnostics
    np.testing.assert_array_equal(ask(restored, ROWS), ask(model, ROWS))


def test_a_constant_model_survives_and_a_newer_format_is_refused():
    state = fit([1, 2, 3, 4, 5], [7] * 5, "auto").to_state()
    assert ask(Model.from_state(state), [9], 0.1).tolist() == [[7]]
    with pytest.raises(ConflictError, match="Upgrade qgp"):
        Model.from_state(state | {"format_version": FORMAT_VERSION + 1})


def test_a_training_set_that_waited_through_an_upgrade_says_so():
    state = prepare(from_json([1, 2, 3, 4, 5]), [2, 4, 5, 7, 9], TrainOptions()).to_state()
    assert TrainingSet.from_state(state).y.tolist() == [2, 4, 5, 7, 9]
    with pytest.raises(ConflictError, match="train the model again"):
        TrainingSet.from_state(state | {"format_version": FORMAT_VERSION + 1})
