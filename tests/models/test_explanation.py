import numpy as np
import pytest

from qgp.core import shapley
from qgp.errors import LimitError
from qgp.models import Model
from qgp.tables import from_python
from tests.models.fitting import ask, days, fit, shops, walks

TAU = [0.1, 0.9]


def explain(model, x, **options):
    found = model.explain(from_python(x), TAU, **options)
    assert found.base + found.contributions.sum(axis=2) == pytest.approx(ask(model, x, TAU), rel=1e-9)
    return found


def table(columns, rows=90):
    """The spread grows with the second column, and the first three interact."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, columns))
    return x, 2 * x[:, 0] + 3 * x[:, 0] * x[:, 1] * x[:, 2] + (1.1 + x[:, 1]) * rng.normal(size=rows) / 2


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("columns", "tolerance"), [(4, 1e-8), (8, 0.02)])
def test_contributions_are_those_of_the_shap_package(columns, tolerance):
    import shap

    x, y = table(columns)
    model = fit(x, y)
    found = explain(model, x[:2])
    referee = shap.KernelExplainer(lambda rows: ask(model, rows, TAU), x)
    expected = referee.shap_values(x[:2], nsamples=2**columns, l1_reg=False, silent=True)
    assert found.base == pytest.approx(referee.expected_value)
    assert found.contributions == pytest.approx(expected.transpose(0, 2, 1), abs=tolerance)


@pytest.mark.parametrize("players", [1, 2, 6, 7, 40, 2000])
def test_a_row_costs_a_bounded_number_of_predictions_and_a_sum_is_split_exactly(players):
    background = np.random.default_rng(0).normal(size=(shapley.background_rows(players, 1000), players))
    plan, row = shapley.Blends.of(players, len(background)), np.arange(players) / players
    assert len(plan.source) <= shapley.PREDICTIONS
    blends = np.where(plan.known, row, background[plan.source])
    found = plan.values(*(each.sum(axis=-1, keepdims=True) for each in (blends, background, row)))
    assert found[:, 0] == pytest.approx(row - background.mean(axis=0), abs=1e-9)


def test_a_row_gets_the_same_contributions_in_any_company_and_from_a_stored_model():
    x, y = table(7, 30)
    model = fit(x, y)
    again = explain(Model.from_state(model.to_state()), x[2:3])
    assert again.contributions[0] == pytest.approx(explain(model, x[:3]).contributions[2], abs=1e-9)


def test_each_original_column_gets_one_share_and_an_ignored_one_none():
    x, y = shops()
    model = fit(x | {"day": days(80)}, y)
    found = explain(model, [{"size": 0.5, "shop": "big", "day": "2024-02-01"}])
    assert found.features == ["size", "shop", "id", "day"]
    assert found.contributions[0, :, 1] == pytest.approx(1.5, abs=0.1)
    assert not found.contributions[..., 2].any()


def test_the_column_that_widens_a_range_gets_the_width():
    x, y = table(3, 150)
    model = fit(x, y - 3 * x.prod(axis=1), "auto")
    (width,) = np.diff(explain(model, [[0.9, 0.9, 0.9]]).contributions[0], axis=0)
    assert width[1] > 2 * np.abs(width[[0, 2]]).max()


@pytest.mark.slow
def test_the_columns_of_a_group_share_its_contribution():
    x, y = walks(30)
    model = fit(x | {"chain": ["a", "b"] * 30}, y, "auto", time="day", group=["shop", "chain"])
    found = explain(model, [{"day": "2024-02-03", "shop": "north", "chain": "a"}])
    assert np.array_equal(found.contributions[..., 1], found.contributions[..., 2])


def test_a_model_with_no_feature_in_use_is_all_base_and_too_many_rows_are_refused():
    model = fit({"same": [1] * 8}, range(8), "auto")
    assert not explain(model, {"same": [1]}).contributions.any()
    with pytest.raises(LimitError, match="at most 1,000"):
        explain(model, {"same": [1] * 1001})
