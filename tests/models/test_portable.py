import hashlib
import pickle
from contextlib import suppress
from dataclasses import replace

import joblib
import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qgp.core.learners.forest.trees import Grower
from qgp.errors import InputError
from qgp.models import Model
from qgp.models.migrations.versions import stamped
from qgp.models.packing import MAGIC, ModelFileError, pack, unpack
from qgp.models.storage import Export
from qgp.models.storage.inspection import inspect
from qgp.tables import from_python
from tests.fixtures.stored_models import FOLDER
from tests.models.fitting import fit, is_sound, walks
from tests.models.living import censored, line, trained

STORED = sorted(path.stem for path in FOLDER.glob("*.joblib") if not path.stem.startswith("queued"))


def stored(name):
    return Model.from_state(joblib.load(FOLDER / f"{name}.joblib"))


def exported(model):
    return Export(model, {"target": "y"}, "0.1.0", None, 1.0)


def own_rows(model):
    columns = zip(model.features, model.sample_x.T, strict=True)
    return from_python({each.name: list(map(each.cell, column[:200])) for each, column in columns})


def signed(header, arrays=b""):
    header = orjson.dumps(header)
    content = MAGIC + len(header).to_bytes(8, "little") + header + arrays
    return content + hashlib.sha256(content).digest()


@pytest.fixture(scope="module")
def panel():
    return fit(*walks(40), method="auto", time="day", group="shop")


@pytest.fixture(scope="module")
def file():
    return exported(stored("qgp-v1")).to_bytes()


@pytest.mark.parametrize("name", STORED)
def test_a_file_gives_the_very_same_answers(name):
    model = stored(name)
    again, rows = Export.from_bytes(exported(model).to_bytes()).model, own_rows(model)
    assert np.array_equal(*(each.quantiles(rows, [0.1, 0.9]).quantiles for each in (model, again)))
    assert again.diagnostics == model.diagnostics


def test_a_file_gives_the_very_same_forecast(panel):
    again = Export.from_bytes(exported(panel).to_bytes()).model
    assert np.array_equal(*(each.forecast(3, [0.1, 0.9]).quantiles for each in (panel, again)))


def test_packing_keeps_shared_parts_odd_numbers_and_users_keys():
    shared = {"array": 0, "object": [float("inf"), None, "é"], "x": np.asfortranarray(np.eye(2, 3))}
    state = unpack(pack({"a": shared, "b": [shared], "none": np.empty((0, 3), np.int32)}))
    assert state["a"] is state["b"][0]
    assert (state["a"]["array"], state["a"]["object"]) == (0, shared["object"])
    assert state["a"]["x"].flags.f_contiguous
    assert np.array_equal(state["a"]["x"], shared["x"])
    assert (state["none"].shape, state["none"].dtype) == ((0, 3), np.int32)


@given(st.data())
def test_any_cut_or_changed_byte_is_refused(file, data):
    place = data.draw(st.integers(0, len(file) - 1))
    changed = file[:place] + bytes([file[place] ^ data.draw(st.integers(1, 255))]) + file[place + 1 :]
    for content in (file[:place], changed, file + b"\0"):
        with pytest.raises(ModelFileError):
            Export.from_bytes(content)


def test_a_pickle_is_refused_unread():
    with pytest.raises(ModelFileError, match="not a file that qgp exported"):
        Export.from_bytes(pickle.dumps(stored("qgp-v1").to_state()))


def test_a_later_format_says_to_upgrade():
    with pytest.raises(ModelFileError, match=r"format 99.*Upgrade qgp"):
        Export.from_bytes(pack(stamped(exported(stored("qgp-v1"))) | {"format_version": 99}))


@pytest.mark.parametrize(
    ("arrays", "objects", "cause"),
    [
        ([{"type": "|O", "shape": [1], "order": "C"}], [{}], "type"),
        ([{"type": "<f8", "shape": [2**40], "order": "C"}], [{}], "larger than the file"),
        ([{"type": "<f8", "shape": [2**40, 0], "order": "C"}], [{}], "larger than the file"),
        ([{"type": "<f8", "shape": [-1], "order": "C"}], [{}], "shape"),
        ([], [{"self": {"object": 0}}], "out of range"),
        ([], [{}, *({"both": [{"object": k}] * 2} for k in range(60))], "too often"),
    ],
)
def test_a_header_cannot_ask_for_more_than_the_file_holds(arrays, objects, cause):
    with pytest.raises(ModelFileError, match=cause):
        unpack(signed({"arrays": arrays, "objects": objects}))


def places(value):
    """Every container and key within a state."""
    for key in value if isinstance(value, dict) else range(min(len(value), 3)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def spoiled(value, rng):
    choices = [None, "text", -1, 10**9, 0.5, float("nan"), [], {}, np.zeros(2)]
    if isinstance(value, np.ndarray) and value.size:
        one_off, zeros = value.copy(), np.zeros_like(value)
        one_off.flat[rng.integers(value.size)] = rng.choice([0, 100])
        choices = [value[:-1], value[..., :-1], value[None], zeros, value.astype(float), one_off, None]
    elif isinstance(value, list):
        choices += [value[:-1], value * 2]
    return choices[rng.integers(len(choices))]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tariff-v1", "detail-v1", "counts-v1", "hqgp-v1", "panel"])
def test_a_file_spoiled_and_signed_anew_is_refused_or_answers(name, request):
    model = request.getfixturevalue(name) if name == "panel" else stored(name)
    content, rows, rng = exported(model).to_bytes(), own_rows(model), np.random.default_rng(0)
    refused = 0
    for _ in range(TRIALS := 60):
        state = unpack(content)
        found = list(places(state))
        container, key = found[rng.integers(len(found))]
        container[key] = spoiled(container[key], rng)
        try:
            accepted = Export.from_bytes(pack(state)).model
        except ModelFileError:
            refused += 1
            continue
        with np.errstate(all="ignore"):
            assert is_sound(accepted.quantiles(rows, [0.1, 0.9]).quantiles), key
            if name == "panel" and accepted.history.step:
                assert is_sound(accepted.forecast(2, [0.1, 0.9]).quantiles), key
    assert TRIALS / 2 < refused < TRIALS


@pytest.mark.slow
def test_spoiled_training_rows_are_refused_or_their_update_fails_cleanly():
    rows = censored(line(120, 0), 0).assign(shop=["a", "b", "c"] * 40)
    kept = trained(rows[:100], event="seen").updated(rows[100:110])
    content, rng = replace(exported(kept.model), lineage=kept.lineage).to_bytes(), np.random.default_rng(0)
    new, refused = kept.outcomes(rows[110:]), 0
    for _ in range(TRIALS := 150):
        state = unpack(content)
        found = list(places(state["lineage"]))
        container, key = found[rng.integers(len(found))]
        container[key] = spoiled(container[key], rng)
        try:
            accepted = Export.from_bytes(pack(state))
        except ModelFileError:
            refused += 1
            continue
        with suppress(InputError):  # what the API does before it queues a job
            assert accepted.lineage.extended([new]).to_state()["training"]["rows"] == 120, key
    assert TRIALS / 2 < refused < TRIALS


def test_a_tree_that_leads_back_up_is_refused():
    x = np.random.default_rng(0).random((100, 2))
    grower = Grower(x, x[:, 0], np.ones(2), 1, 5)
    trees = grower.grow(np.ones((2, len(x)), bool), np.random.default_rng(0))
    inspect(trees)
    with pytest.raises(ModelFileError, match="'trees' has a size or an index out of range"):
        inspect(replace(trees, left=np.where(trees.left == trees.left.max(), 0, trees.left)))
