import numpy as np
import pytest
from scipy import stats

from qgp.core.methods import METHODS
from qgp.errors import LimitError
from qgp.tables import Limits, from_json
from tests.models.fitting import TAU, ask, fit, shops, warning, wave
from tests.tables.reading import codes, refused, table_of

X, Y = shops()
ROWS = [{"size": 0.3, "shop": "big"}, {"size": 0.6, "shop": "small"}]
TABLE = from_json(ROWS)


@pytest.fixture(scope="module")
def model():
    return fit(X, Y)


@pytest.fixture(scope="module", params=METHODS)
def any_model(request):
    return fit(X, Y, request.param)


def test_every_shape_and_a_file_give_the_same_answer(model, tmp_path):
    expected = model.quantiles(TABLE, TAU).quantiles
    tables = [
        from_json({"SHOP": ["big", "small"], "extra": [[], {}], "size": ["0,3", "0,6"]}),
        from_json([[0.3, "big", None], [0.6, "small", "r1"]]),
        table_of(tmp_path, "shop;Size \nbig;0,3\nsmall;0,6\n"),
    ]
    for table in tables:
        np.testing.assert_array_equal(model.quantiles(table, TAU).quantiles, expected)
    np.testing.assert_allclose(ask(model, [0.3, "big", None]), expected[:1])
    with refused("x has 2 values per row, but the model has 3 features: 'size', 'shop', 'id'"):
        ask(model, [[0.3, "big"]])


def test_a_flat_list_is_a_column_for_a_model_of_one_feature():
    assert ask(fit(*wave()), [0.1, 0.2, 0.3]).shape == (3, len(TAU))


def test_one_column_never_stands_in_for_two_features():
    x, y = wave()
    with refused("'X' is not in the table"):
        ask(fit({"x": x, "X": x[::-1]}, y), {"x": [0.5]})


def test_booleans_and_zero_or_one_stand_for_each_other():
    x, y = wave()
    flag = np.arange(80) % 2
    for trained in (flag, flag.astype(bool)):
        model = fit({"x": x, "flag": trained}, y + flag)
        answer = model.quantiles(from_json({"x": [0.5] * 4, "flag": [1, True, "TRUE", 0]}), 0.5)
        assert answer.quantiles[:3, 0] - answer.quantiles[3] == pytest.approx([1] * 3, abs=0.2)
        assert answer.warnings == []


def test_quantiles_come_in_the_order_asked(model):
    np.testing.assert_array_equal(
        ask(model, ROWS, [0.9, 0.1, 0.9]), ask(model, ROWS, [0.1, 0.9])[:, [1, 0, 1]]
    )


def test_all_five_answers_are_slices_of_one_distribution(any_model):
    quantiles = any_model.quantiles(TABLE, TAU).quantiles
    interval = any_model.intervals(TABLE)
    np.testing.assert_array_equal(np.c_[interval.lower, interval.median, interval.upper], quantiles[:, ::2])
    for tau, column in zip(TAU, quantiles.T, strict=True):
        assert any_model.cdf(TABLE, column.tolist()).cdf == pytest.approx([tau, tau], abs=1e-6)
    samples = any_model.samples(TABLE, 4000, seed=1).samples
    assert (samples[:, :, None] <= quantiles[:, None]).mean(axis=1) == pytest.approx(
        np.array([TAU] * 2), abs=0.03
    )
    assert abs(np.corrcoef(samples)[0, 1]) < 0.06

    y = np.array([4.0, -0.2])
    scores, error = any_model.evaluate(TABLE, y.tolist(), tau=TAU), y[:, None] - quantiles
    assert scores.pinball == pytest.approx(np.maximum(error * TAU, error * (np.array(TAU) - 1)).mean(axis=0))
    assert scores.coverage == (error <= 0).mean(axis=0).tolist()
    energy = np.abs(samples - y[:, None]).mean() - np.abs(np.diff(samples)).mean() / 2
    assert scores.crps == pytest.approx(energy, rel=0.1)


def test_crps_is_the_gaussian_s_closed_form(model):
    mean, above = ask(model, ROWS[:1], [0.5, stats.norm.cdf(1)])[0]
    z = (4.2 - mean) / (above - mean)
    exact = (above - mean) * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert model.evaluate(from_json(ROWS[:1]), [4.2]).crps == pytest.approx(exact, rel=1e-3)


def test_samples_follow_their_seed(model):
    first, again, other = (model.samples(TABLE, 5, seed).samples for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize("method", METHODS)
def test_every_answer_respects_the_bounds(method):
    x, y = wave()
    model, table = fit(x, np.clip(y, -0.5, 0.5), method, lower=-0.5, upper=0.5), from_json([0.25, 0.8, 9.0])
    for values in (model.quantiles(table, [1e-9, 1 - 1e-9]).quantiles, model.samples(table, 200).samples):
        assert np.abs(values).max() == 0.5
    assert model.cdf(table, [0.5, -0.51, 0.6]).cdf.tolist() == [1, 0, 1]


def test_evaluate_by_group_equals_evaluating_each_group(model):
    x = X | {"y": [None, *Y[1:]], "month": [[10, 9, None][n % 3] for n in range(80)]}
    result = model.evaluate(from_json(x), target="y", by="Month")
    assert [group["value"] for group in result.groups] == ["9", "10", None]
    assert (result.rows, warning(result.warnings, "dropped_rows")["rows"]) == (79, [0])
    for group, start in zip(result.groups, (1, 0, 2), strict=True):
        alone = model.evaluate(from_json({name: cells[start::3] for name, cells in x.items()}), target="y")
        assert (group["rows"], group["coverage"], alone.groups) == (alone.rows, alone.coverage, None)
        assert [*group["pinball"], group["crps"]] == pytest.approx([*alone.pinball, alone.crps])


def test_rows_that_hold_their_target_are_evaluated_as_they_were_trained():
    x, y = wave()
    model = fit(np.c_[y, x], target="x1")
    by_target = model.evaluate(from_json(np.c_[y, x].tolist()), target="x1")
    assert by_target.pinball == model.evaluate(from_json(x.tolist()), y.tolist()).pinball


def test_warnings_name_their_columns_and_rows(model):
    x = {"size": [0.5, None, 7.0, 0.5] + [-1.0] * 200, "shop": ["big", "big", "big", "new"] + ["big"] * 200}
    for found in (
        model.quantiles(from_json(x), 0.5).warnings,
        model.evaluate(from_json(x), [None] + [1.0] * 203).warnings,
    ):
        outside = warning(found, "extrapolation")
        assert (outside["count"], outside["rows"]) == (201, [2, *range(4, 103)])
        assert "'size'" in outside["message"]
        assert [warning(found, code)["rows"] for code in ("missing_value", "unseen_category")] == [[1], [3]]


def test_a_level_beyond_the_data_is_answered_with_a_warning(model):
    assert model.quantiles(TABLE, [0.02, 0.98]).warnings == []
    answers = [model.quantiles(TABLE, tau) for tau in (5e-324, 1e-9, 0.995)]
    assert all(np.isfinite(answer.quantiles).all() for answer in answers)
    for answer in [*answers, model.intervals(TABLE, 1 - 2**-53)]:
        assert codes(answer.warnings) == ["extreme_tau"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.quantiles(TABLE, []), "tau is empty"),
        (lambda model: model.quantiles(TABLE, ["0.5"]), "tau is '0.5'"),
        (lambda model: model.quantiles(TABLE, float("nan")), "tau is nan"),
        (lambda model: model.intervals(TABLE, 90), "For 90%, send 0.9."),
        (lambda model: model.samples(TABLE, 0), "count is 0"),
        (lambda model: model.cdf(TABLE), "exactly one of y"),
        (lambda model: model.cdf(TABLE, [1.0, None]), "row 1: None is missing"),
        (lambda model: model.evaluate(TABLE, [None, None]), "nothing to evaluate"),
        (lambda model: model.evaluate(TABLE, [1, 2], by="week"), "by column 'week'"),
        (lambda model: model.quantiles(from_json([{"size": "wide", "shop": "big"}]), 0.5), "'wide'"),
        (lambda model: model.quantiles(from_json([{"size": True, "shop": "big"}]), 0.5), "True is not"),
    ],
)
def test_a_wrong_question_names_its_cause(model, call, cause):
    with refused(cause):
        call(model)


def test_the_size_of_a_reply_is_limited(model):
    limits = Limits(max_tau=4, max_reply_numbers=6)
    assert model.quantiles(TABLE, TAU[:3], limits=limits).quantiles.size == 6
    with pytest.raises(LimitError, match="QGP_MAX_TAU"):
        model.quantiles(TABLE, TAU, limits=limits)
    with pytest.raises(LimitError, match="QGP_MAX_REPLY_NUMBERS"):
        model.quantiles(TABLE, TAU[:4], limits=limits)
    with pytest.raises(LimitError, match="QGP_MAX_REPLY_NUMBERS"):
        model.samples(TABLE, 10**15)
