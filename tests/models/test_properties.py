"""Whatever the table, the outcome is an `InputError` or finite, ordered answers that JSON can hold."""

import json

import numpy as np
from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st

from qgp.core.methods import METHODS
from qgp.errors import InputError
from qgp.models import Model, TrainOptions, prepare, train
from qgp.tables import from_json
from tests.models.fitting import is_sound

numbers = st.one_of(st.integers(-3, 3), st.floats(-1e3, 1e3), st.floats(-1e100, 1e100))
KINDS = [
    numbers,
    st.floats(0, 1e-90),
    st.booleans(),
    st.sampled_from(["a", "b", "NA", "é"]),
    st.sampled_from(["1,5", "1.234,5", "7"]),
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.times().map(lambda time: time.isoformat()),
]
anything = st.one_of(
    *KINDS, st.floats(), st.integers(), st.text(max_size=6), st.text("0123456789.,-/: e()$%", max_size=12)
)
levels = st.lists(st.floats(0, 1, exclude_min=True, exclude_max=True), min_size=1, max_size=5).map(sorted)


@st.composite
def requests(draw):
    """A table to train on, and rows of the same kinds to ask about."""
    rows, x, new = draw(st.integers(5, 12)), {}, {}
    for name in "abc"[: draw(st.integers(1, 3))]:
        cells = st.one_of(draw(st.sampled_from(KINDS)), st.none()) if draw(st.booleans()) else numbers
        x[name], new[name] = (draw(st.lists(cells, min_size=size, max_size=size)) for size in (rows, 3))
    x["w"] = draw(st.lists(st.floats(1e-300, 1e300), min_size=rows, max_size=rows))
    y = draw(st.lists(numbers, min_size=rows, max_size=rows))
    options = TrainOptions(
        method=draw(st.sampled_from(METHODS)),
        features=list(new),
        categorical=draw(st.sampled_from([[], ["a"]])),
        weight=draw(st.sampled_from([None, None, "w"])),
        lower=draw(st.sampled_from([None, min(y)])),
    )
    return x, y, options, new


@settings(max_examples=80, phases=[Phase.generate])  # shrinking would take thousands of fits
@given(requests(), levels)
def test_any_table_that_passes_its_checks_fits_and_answers(request, tau):
    x, y, options, new = request
    try:
        training_set = prepare(from_json(x), y, options)
    except InputError:
        return event("refused")
    model = Model.from_state(train(training_set).to_state())
    json.dumps(
        [model.diagnostics, model.warnings, [each.describe() for each in model.features]], allow_nan=False
    )
    table = from_json(new)
    assert is_sound(model.quantiles(table, tau).quantiles)
    assert np.isfinite(model.samples(table, 3).samples).all()
    assert all(0 <= value <= 1 for value in model.cdf(table, y[:3]).cdf)
    scores = model.evaluate(table, y[:3], by="a")
    assert np.isfinite([*scores.pinball, scores.crps]).all()
    return None


@settings(max_examples=400)
@given(st.lists(anything, min_size=1, max_size=3), st.lists(anything, min_size=1, max_size=3), st.booleans())
def test_any_cells_are_encoded_or_refused(cells, new, categorical):
    column = (cells * 6)[:6]
    try:
        options = TrainOptions(categorical=["x1"] * categorical)
        training_set = prepare(from_json(column), list(range(6)), options)
        encoder = training_set.encoder
        again, warnings = encoder.encode(from_json({"x1": column}))
        np.testing.assert_array_equal(again, training_set.x)
        assert warnings == []
        assert not np.isinf(encoder.encode(from_json({"x1": new}))[0]).any()
    except InputError as error:
        assert "Column 'x1', row " in error.detail.encode().decode()  # noqa: PT017


json_values = st.recursive(
    anything | st.none(),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(st.sampled_from(["a", "b", ""]), inner),
    max_leaves=12,
)


@settings(max_examples=200)
@given(json_values, json_values)
def test_any_json_is_a_table_or_is_refused(x, y):
    try:
        table = from_json(x)
        assert {len(column) for column in table.columns.values()} == {table.rows}
        assert prepare(table, y, TrainOptions()).rows >= 5
    except InputError:
        event("refused")
