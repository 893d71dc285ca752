"""The training fields `time`, `group` and `horizon`."""

import numpy as np
import pytest

from qgp.errors import InputError
from qgp.models import Model, TrainOptions, prepare
from qgp.models.updating.lineage import Lineage
from qgp.tables import from_python
from tests.models.fitting import days, fit, warning


def prepared(x, **options):
    table = from_python(x)
    y = None if "target" in options else np.sin(np.arange(table.rows)).tolist()
    return prepare(table, y, TrainOptions(**options))


def encoded(training, x):
    return training.encoder.encode(from_python(x))


TABLE = {
    "day": days(20),
    "shop": list("abcde") * 4,
    "pair": list("ab") * 10,
    "hour": [f"{hour:02}:30" for hour in range(20)],
    "few": [1, 2, 3, 4] * 5,
    "one": [3] * 20,
    "none": [None] * 20,
    "sold": list(range(20)),
}


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"time": "shop"}, "invalid_time", "'shop' must hold dates or numbers, but has 'a'"),
        ({"time": "hour"}, "invalid_time", "times of day, such as '00:30'"),
        ({"time": "none"}, "invalid_time", "'none' is empty"),
        ({"group": "none"}, "invalid_group", "'none' is empty"),
        ({"time": "few"}, "too_few_moments", "4 different moments, but a fit with time needs at least 8"),
        ({"time": "one"}, "too_few_moments", "is the same in every row"),
        ({"group": "pair"}, "too_few_groups", "2 groups by 'pair'.* at least 5"),
        ({"time": "day", "method": "qgp"}, "invalid_input", "time needs method auto"),
        ({"group": "shop", "method": "sparse_qgp"}, "invalid_input", "group needs method auto"),
        ({"horizon": 3}, "invalid_input", "horizon .* needs time"),
        ({"time": "day", "horizon": 0}, "invalid_input", "horizon is 0"),
        ({"time": "sold"}, "invalid_input", "both target and time"),
        ({"group": "few", "weight": "few"}, "invalid_input", "both weight and group"),
        ({"time": "day", "group": "day"}, "invalid_input", "both time and group"),
        ({"group": ["shop", "Shop"]}, "invalid_input", "names the column 'shop' twice"),
        ({"time": "day", "categorical": ["day"]}, "invalid_input", "both time and categorical"),
        ({"time": "when"}, "missing_column", "time column 'when'"),
        ({"time": "when", "group": "who"}, "missing_column", "columns 'when', 'who'"),
    ],
)
def test_bad_roles_are_refused_with_their_cause(options, code, message):
    with pytest.raises(InputError, match=message) as refusal:
        prepared(TABLE, target="sold", **options)
    assert refusal.value.code == code


def test_rows_with_no_time_or_group_are_dropped():
    x = {"day": [None, "NA", *days(18)], "shop": [None, 1, "NA", *[1, 2] * 8, None]}
    training = prepared(x, time="day", group="shop")
    dropped = warning(training.warnings, "dropped_rows")
    assert dropped["message"] == "Dropped 2 rows with no value of 'day' and 2 rows with no value of 'shop'."
    assert (training.rows, dropped["rows"]) == (16, [0, 1, 2, 19])


def test_a_group_keeps_every_value_as_a_level():
    names = [*["Oslo"] * 10, "OSLO", "NA", *map(str, range(10_050))]
    training = prepared({"id": names}, group="id")
    assert (training.encoder.levels.tolist(), training.warnings) == ([10_053], ())


def test_roles_count_even_when_features_omit_them():
    training = prepared(TABLE, target="sold", features=["few"], time="Day", group="shop")
    assert training.encoder.names == ("few", "day", "shop")
    assert {"time": "day", "group": ["shop"], "step": "P1D"}.items() <= training.summary().items()


def test_each_new_group_has_a_code_of_its_own_and_no_warning():
    training = prepared({"id": [1, 2, 3, 4, 5] * 2}, group="id")
    x, warnings = encoded(training, {"id": [9, "2", 8, "9.0", 1.0]})
    assert (x[:, 0].tolist(), warnings) == ([-1, 1, -2, -1, 0], [])
    assert encoded(training, {"id": [None, 9, None]})[0][:, 0].tolist() == [-1, -2, -3]


def test_a_group_of_several_columns_is_their_combination():
    x = {"shop": list("aabbc") * 2, "item": list("xyxzx") * 2}
    training = Lineage.from_state(Lineage(prepared(x, group=["shop", "item"])).to_state()).training
    assert training.encoder.levels.tolist() == [3, 3, 5]
    np.testing.assert_array_equal(encoded(training, x)[0], training.x)
    new = encoded(training, {"shop": list("adda"), "item": list("zxyz")})[0]
    assert new[:, training.encoder.roles.group].tolist() == [-1, -2, -3, -1]


def test_a_row_to_predict_needs_its_time_and_only_earlier_ones_extrapolate():
    training = prepared({"day": days(20)}, time="day")
    assert warning(encoded(training, {"day": ["2030-01-01", "2020-01-01"]})[1], "extrapolation")["rows"] == [
        1
    ]
    with pytest.raises(InputError, match=r"'day', row 1.* needs one in every row"):
        encoded(training, {"day": ["2030-01-01", None]})


def test_row_numbers_can_be_the_time_and_so_can_coded_months():
    assert prepared({"Unnamed: 0": list(range(9))}, time="Unnamed: 0").summary()["step"] == 1
    coded = prepared({"month": [*range(202307, 202313), 202401, 202402]}, time="month")
    assert coded.summary()["step"] == "P1M"
    unsure = prepared({"n": list(range(202301, 202310))}, time="n")
    assert "2027-01" in warning(unsure.warnings, "serial_dates")["message"]


@pytest.mark.parametrize(
    ("roles", "validation", "more"),
    [
        ({}, "leave_one_out", set()),
        ({"group": "shop"}, "by_group", {"known_groups"}),
        ({"time": "day", "group": "shop"}, "forward", {"horizon", "by_horizon"}),
    ],
)
@pytest.mark.parametrize("y", [[7] * 20, np.sin(np.arange(20))], ids=["constant", "varying"])
def test_diagnostics_say_how_they_were_got(roles, validation, more, y):
    facts = fit({name: TABLE[name] for name in ("day", "shop")}, y, "auto", **roles).diagnostics
    assert facts["validation"] == validation
    assert facts.keys() & {"known_groups", "horizon", "by_horizon"} == more


def test_a_model_stored_with_no_validation_was_checked_by_leaving_one_out():
    state = fit([1, 2, 3, 4, 5], [7] * 5).to_state()
    del state["diagnostics"]["validation"]
    assert Model.from_state(state | {"format_version": 2}).diagnostics["validation"] == "leave_one_out"


def test_a_horizon_that_the_history_cannot_check_is_said_to_be_cut():
    model = fit({"t": range(20)}, np.sin(np.arange(20)), "auto", time="t", horizon=500)
    assert (
        f"check {model.diagnostics['horizon']} steps" in warning(model.warnings, "short_history")["message"]
    )


@pytest.mark.slow
def test_dependent_rows_are_warned_of_and_independent_ones_are_not():
    rng = np.random.default_rng(0)
    x, noise = {"day": days(200)}, rng.normal(size=200)
    assert (
        "set time to 'day'" in warning(fit(x, noise.cumsum(), "auto").warnings, "dependent_rows")["message"]
    )
    assert fit(x, noise, "auto").warnings == ()
    subjects = {"birth_weight": rng.normal(size=40).repeat(5), "age": rng.random(200)}
    model = fit(subjects, 3 * rng.normal(size=40).repeat(5) + noise, "auto")
    assert "agree in 'birth_weight'" in warning(model.warnings, "dependent_rows")["message"]
    assert "new_groups" in model.diagnostics
