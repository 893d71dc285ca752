import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_pinball_score, make_scorer, mean_pinball_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import qgp
from qgp import QuantileGP
from qgp.models.storage import Export
from tests.fixtures.stored_models import FOLDER
from tests.models.fitting import TAU, ask, fit, shops, wave
from tests.tables.reading import codes, refused


@pytest.mark.parametrize("method", ["auto", "qgp"])
def test_scikit_learn_s_checks(method):
    results = check_estimator(QuantileGP(method), on_fail=None, on_skip=None)
    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    # A weight is an importance, not a count of rows.
    failed.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert failed == {}
    assert sum(each["status"] == "passed" for each in results) > 40


def test_it_is_the_service_s_model_and_matches_columns_by_name():
    x, y = shops()
    frame = pd.DataFrame(x)
    estimator = pickle.loads(pickle.dumps(QuantileGP("hqgp", lower=-2).fit(frame, pd.Series(y))))
    expected = ask(fit(x, y, "hqgp", lower=-2), x)
    for table in (frame, frame[["shop", "size"]], frame.to_numpy(), frame.to_dict("records")):
        np.testing.assert_array_equal(estimator.predict(table, quantiles=TAU), expected)
    np.testing.assert_array_equal(estimator.predict(frame), expected[:, 2])
    assert codes(estimator.warnings_) == ["ignored_column"]
    assert estimator.feature_names_in_.tolist() == ["size", "shop", "id"]


def test_it_scores_a_quantile_in_a_pipeline_under_cross_validation():
    x, y = wave(150)
    pipeline = make_pipeline(StandardScaler(), QuantileGP(quantiles=0.9))
    loss = cross_val_score(pipeline, x[:, None], y, cv=3, scoring=make_scorer(mean_pinball_loss, alpha=0.9))
    assert loss.mean() == pytest.approx(0.2 * 0.1755, rel=0.3)  # σφ(Φ⁻¹(0.9)) is the least possible
    assert pipeline.fit(x[:, None], y).predict(x[:4, None], quantiles=TAU).shape == (4, 5)


def test_columns_may_be_chosen_by_position_and_settings_reach_the_method():
    x, y = wave()
    table = np.c_[x, np.arange(80) % 3, x**2]
    fixed = {"noise_variance": 0.25}
    estimator = QuantileGP("qgp", features=[0, 1], categorical=[1], kernel="matern32", hyperparameters=fixed)
    diagnostics = estimator.fit(table, y).diagnostics_
    assert list(diagnostics["relevance"]) == ["x1", "x2"]
    assert diagnostics["hyperparameters"]["kernel"] == "matern32"
    assert diagnostics["hyperparameters"]["noise_variance"] == pytest.approx(0.25)
    assert estimator.predict(table).shape == (80,)
    with refused("no column at position 3"):
        QuantileGP(features=[3]).fit(table, y)
    with refused("not as a mask"):
        QuantileGP(categorical=[False, True]).fit(table, y)
    with refused("y is 'x3', but must be the values"):
        QuantileGP().fit(table, "x3")
    with refused("hyperparameters has 'noise'"):
        QuantileGP("qgp", hyperparameters={"noise": 1}).fit(table, y)


def test_a_frame_s_categories_are_categories_and_an_unseen_one_is_reported():
    x, y = wave()
    months = pd.period_range("2020-01", periods=80, freq="M")
    frame = pd.DataFrame({"shop": pd.Categorical(np.arange(80) % 3), "band": pd.cut(x, 4), "month": months})
    estimator = QuantileGP("qgp").fit(frame, y)
    assert "month (year_cos)" in estimator.diagnostics_["inputs"]
    with pytest.warns(UserWarning, match="a category that training did not have, in 'shop'"):
        assert np.isfinite(estimator.predict(frame[:1].assign(shop=1.5))).all()


def test_masked_cells_are_missing():
    x, y = (np.r_[np.nan, values[1:]] for values in wave())
    x = x[::-1, None]
    masked_x, masked_y = (np.ma.masked_equal(np.nan_to_num(each, nan=-999), -999) for each in (x, y))
    np.testing.assert_array_equal(
        QuantileGP("qgp").fit(masked_x, masked_y).predict(masked_x), QuantileGP("qgp").fit(x, y).predict(x)
    )


def test_it_fits_and_predicts_without_scikit_learn():
    code = (
        "import sys; sys.modules['sklearn'] = None; from qgp import QuantileGP;"
        "print(round(QuantileGP('qgp').fit([[n] for n in range(9)], range(9)).predict([[4]])[0]))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "4"


@pytest.mark.slow
def test_groups_given_apart_make_known_groups_narrower_than_new_ones():
    rng = np.random.default_rng(0)
    x, groups = rng.random((150, 1)), np.arange(150) // 5
    estimator = QuantileGP(quantiles=[0.05, 0.95])
    estimator.fit(x, 5 * rng.normal(size=30)[groups] + rng.normal(size=150), groups=groups)
    assert (estimator.diagnostics_["validation"], estimator.n_features_in_) == ("by_group", 1)
    new, known = estimator.predict(x[:5]), estimator.predict(x[:5], groups=groups[:5])
    assert (np.diff(new) > 2 * np.diff(known)).all()
    np.testing.assert_allclose(estimator.predict(x[:5], groups=[99] * 5), new)
    with pytest.raises(ValueError, match="groups has 2 values, but X has 5 rows"):
        estimator.predict(x[:5], groups=[1, 2])
    with pytest.raises(ValueError, match="either the parameter group"):
        QuantileGP(group=0).fit(x, x[:, 0], groups=groups)


@pytest.mark.parametrize("given", ["apart", "apart from an array", "by position"])
def test_the_rows_of_a_forecast_get_the_same_answers_from_predict(given):
    shop, step = np.divmod(np.arange(60), 30)
    y = 10 + 20 * shop + np.random.default_rng(0).normal(size=60)
    if given == "by position":
        model = QuantileGP(time=1, group=0).fit(np.c_[shop, step], y)
    else:
        model = QuantileGP(time=0).fit({"step": step} if given == "apart" else step[:, None], y, groups=shop)
    x, medians = model.forecast(2, 0.5)
    np.testing.assert_allclose(medians, [10, 10, 30, 30], atol=1.5)
    np.testing.assert_allclose(model.predict(x, 0.5), medians)
    with pytest.warns(qgp.EstimatorWarning, match="checked only that far"):
        assert model.forecast(200).quantiles.shape == (400,)


@pytest.fixture(scope="module")
def shop():
    x, y = shops()
    frame = pd.DataFrame(x)
    return QuantileGP("qgp", quantiles=0.9, lower=np.int64(-9)).fit(frame, y), frame, np.array(y)


def test_training_s_and_answers_warnings_come_under_one_category_at_the_caller_s_line(shop, tmp_path):
    estimator, frame, y = shop
    with warnings.catch_warnings(record=True, action="always") as caught:
        QuantileGP("qgp").fit(frame, y)
        loaded = qgp.load(estimator.export(tmp_path / "shop.qgp"))
        loaded.predict(frame[:2].assign(size=[frame["size"].median(), 1e3]))
    assert [each.message.code for each in caught] == ["ignored_column", "ignored_column", "extrapolation"]
    assert {(each.category, each.filename) for each in caught} == {(qgp.EstimatorWarning, __file__)}
    assert pickle.loads(pickle.dumps(caught[-1].message)).rows == [1]
    assert all(issubclass(each, qgp.QgpWarning) for each in (qgp.EstimatorWarning, qgp.ServerWarning))


def test_its_answers_are_slices_of_one_distribution_with_the_client_s_names(shop):
    estimator, frame, y = shop
    found = estimator.intervals(frame, 0.8)
    np.testing.assert_allclose(np.column_stack(found), estimator.predict(frame, [0.1, 0.5, 0.9]))
    np.testing.assert_allclose(estimator.cdf(frame, found.upper), 0.9)
    np.testing.assert_allclose(estimator.cdf(frame.assign(y=found.lower)), 0.1)
    keys, quantiles = totals = estimator.totals(frame[:6], by="shop")
    assert (totals.keys, totals.quantiles.shape) == (keys, (len(quantiles),))
    assert isinstance(estimator.summary(frame), qgp.client.Summary)

    weight = np.arange(len(y)) % 3
    scores = estimator.evaluate(frame, y, 0.9, by=1, sample_weight=weight)
    assert scores.pinball == pytest.approx(
        [mean_pinball_loss(y, found.upper, alpha=0.9, sample_weight=weight)]
    )
    assert [each.value for each in scores.groups] == sorted(set(frame["shop"]))


def test_its_score_is_the_share_of_pinball_loss_saved(shop):
    estimator, frame, y = shop
    expected = d2_pinball_score(y, estimator.predict(frame), alpha=0.9)
    assert estimator.score(frame, y) == pytest.approx(expected, abs=1e-3)
    half = estimator.score(frame[::2], y[::2])
    assert estimator.score(frame, y, sample_weight=1 - np.arange(len(y)) % 2) == pytest.approx(half)
    assert estimator.score(frame, np.where(np.arange(len(y)) % 2, np.nan, y)) == pytest.approx(half)
    assert estimator.score(frame, estimator.predict(frame)) == 1


@pytest.mark.parametrize("training_rows", [True, False])
def test_an_export_gives_the_same_answers_and_can_be_updated_if_it_has_its_rows(
    shop, tmp_path, training_rows
):
    estimator, frame, _ = shop
    path = pickle.loads(pickle.dumps(estimator)).export(tmp_path / "a.qgp", training_rows=training_rows)
    loaded = qgp.load(path)
    np.testing.assert_array_equal(loaded.predict(frame, TAU), estimator.predict(frame, TAU))
    export = Export.from_bytes(loaded.export(tmp_path / "b.qgp").read_bytes())
    assert (export.lineage is not None, export.options["lower"], loaded.lower) == (training_rows, -9, -9)


@pytest.mark.filterwarnings("ignore::qgp.warning.QgpWarning")
@pytest.mark.parametrize("as_x", [np.asarray, lambda x: pd.DataFrame(x, columns=["a", "b", "groups"])])
@pytest.mark.parametrize("argument", ["groups", "sample_weight", "event"])
def test_a_loaded_estimator_is_called_as_the_exported_one_was(tmp_path, as_x, argument):
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=(40, 3)), np.arange(40) % 5
    X, y = as_x(x), np.exp(x[:, 0] + group / 2 + rng.normal(0, 0.1, 40))
    given = {argument: {"groups": group, "sample_weight": 1 + group, "event": group > 0}[argument]}
    fitted = QuantileGP(features=[0, 2], quantiles=[0.2, 0.9]).fit(X, y, **given)
    loaded = qgp.load(qgp.load(fitted.export(tmp_path / "a.qgp")).export(tmp_path / "b.qgp"))

    for rows in (X, x, pd.DataFrame(x, columns=["a", "b", "groups"])):
        for groups in (None, given.get("groups")):
            expected = fitted.predict(rows, groups=groups)
            np.testing.assert_array_equal(loaded.predict(rows, groups=groups), expected)
    assert loaded.evaluate(X, y, **given) == fitted.evaluate(X, y, **given)
    np.testing.assert_array_equal(loaded.fit(X, y, **given).predict(X), fitted.predict(X))


def test_an_estimator_from_an_earlier_release_can_be_exported(tmp_path):
    estimator = pickle.loads((FOLDER / "estimator-v1.pickle").read_bytes())
    assert qgp.load(estimator.export(tmp_path / "old.qgp")).diagnostics_ == estimator.diagnostics_
