"""Finding a time or subjects that the user did not name, and staying quiet about independent rows."""

import numpy as np
import pytest

from qgp.core.data import Dataset, Roles
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.nearness import NearSubject
from qgp.core.preprocessing.repeats import distinct_rows

SEEDS = range(5)


def found(y, *columns, levels=None, dates=()):
    levels = np.zeros(len(columns), int) if levels is None else np.array(levels)
    data = Dataset(np.column_stack(columns) * 1.0, y, np.ones(len(y)), levels, Roles(dates=dates))
    return find_dependence(data.take(np.random.default_rng(0).permutation(len(y))))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_level_that_wanders_along_a_date_is_found(seed):
    rng = np.random.default_rng(seed)
    y = 0.5 * rng.normal(size=200).cumsum() + rng.normal(size=200)
    assert found(y, rng.normal(size=200), np.arange(200), dates=(1,)).time == 1


def test_weak_evidence_of_subjects_is_judged_alike_in_any_order(rng):
    subject, age, noise = np.arange(400) // 10, rng.normal(size=400), rng.normal(size=400)
    level, verdicts = rng.normal(size=40)[subject], []
    for size in np.linspace(0.3, 1.2, 7):
        data = Dataset.of(np.c_[age, subject], age + size * level + noise)
        in_any_order = [data.take(rng.permutation(400)) for _ in range(6)]
        verdicts.append({find_dependence(table.data) for table in map(distinct_rows, in_any_order)})
    assert (verdicts[0], verdicts[-1]) == ({Dependence()}, {Dependence(subject=(1,))})
    assert all(len(each) == 1 for each in verdicts)


def test_series_that_wander_each_in_its_own_way_are_found(rng):
    shop, day = np.divmod(np.arange(2000), 50)
    y = rng.normal(size=(40, 50)).cumsum(axis=1).ravel()
    assert found(y, shop, day, levels=[40, 0], dates=(1,)).time == 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("levels", [0, 40])
def test_an_id_is_found_as_a_number_or_a_category(levels, seed):
    rng = np.random.default_rng(seed)
    subject, age = np.arange(400) // 10, rng.normal(size=400)
    y = age + rng.normal(size=40)[subject] + rng.normal(size=400)
    assert found(y, age, subject, levels=[0, levels]).subject == (1,)


@pytest.mark.parametrize("seed", SEEDS)
def test_coarse_columns_that_only_together_name_a_child_are_found(seed):
    rng = np.random.default_rng(seed)
    child, age = np.arange(1200) // 8, rng.uniform(0, 2, 1200)
    sex, weight, weeks = (
        rng.integers(2, size=150),
        rng.normal(3.4, 0.5, 150).round(1),
        rng.integers(34, 43, 150),
    )
    y = 20 * age**0.5 + 2 * weight[child] + 2 * rng.normal(size=150)[child] + rng.normal(size=1200)
    assert found(y, age, sex[child], weight[child], weeks[child], levels=[0, 2, 0, 0]).subject == (1, 2, 3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rows", [40, 300, 3000])
def test_independent_rows_raise_no_alarm(rows, seed):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=rows).round(1)
    like_size = (size + 0.2 * rng.normal(size=rows)).round(1)
    hour, region, day = rng.integers(24, size=rows), rng.integers(10, size=rows), rng.integers(700, size=rows)
    y = (
        np.sin(2 * size) * like_size
        + np.sin(hour / 4)
        + rng.normal(size=10)[region]
        + 0.3 * rng.normal(size=rows)
    )
    assert found(y, size, like_size, hour, region, day, levels=[0, 0, 0, 10, 0], dates=(4,)) == Dependence()


@pytest.mark.parametrize(("correlation", "subject"), [(0.15, ()), (0.3, (1,))])
def test_only_subjects_that_would_change_a_range_are_found(rng, correlation, subject):
    label, age = np.arange(10_000) // 5, rng.normal(size=10_000)
    level = correlation**0.5 * rng.normal(size=2000)[label]
    assert (
        found(age + level + (1 - correlation) ** 0.5 * rng.normal(size=10_000), age, label).subject == subject
    )


def test_a_category_with_many_rows_of_each_level_is_no_subject(rng):
    carrier = rng.integers(20, size=4000)
    assert not found(rng.normal(size=20)[carrier] + rng.normal(size=4000), carrier, levels=[20]).subject


def clumps(rng, level, size=0.02):
    """100 subjects of five rows, near each other in two columns and unrelated in a third."""
    subject = np.arange(500) // 5
    near = rng.normal(size=(100, 2))[subject] + size * rng.normal(size=(500, 2))
    y = near[:, 0] + level * rng.normal(size=100)[subject] + 0.5 * rng.normal(size=500)
    return y, *near.T, rng.normal(size=500)


@pytest.mark.parametrize("seed", SEEDS)
def test_subjects_in_which_no_value_repeats_are_found_by_their_nearness(seed):
    dependence = found(*clumps(np.random.default_rng(seed), level=1))
    weights = dict(zip(dependence.subject, dependence.nearness, strict=True))
    assert min(weights[0], weights[1]) > 20 * weights.get(2, 0)
    assert found(*clumps(np.random.default_rng(seed), level=0)) == Dependence()


def test_near_rows_are_linked_and_only_those_close_to_a_training_row_are_known(rng):
    y, *columns = clumps(rng, level=1, size=0.005)
    data, subject = Dataset.of(np.column_stack(columns), y), np.arange(500) // 5
    dependence, trained = found(y, *columns), (subject < 70) & (np.arange(500) % 5 > 0)
    kind = NearSubject.fit(data.x[trained], dependence.subject, dependence.nearness)
    assert kind.holds(data.x[subject >= 70]).mean() > 0.85
    assert kind.holds(data.x[(subject < 70) & ~trained]).mean() < 0.3
    groups = kind.groups(data.x).reshape(100, 5)
    assert np.mean(np.ptp(groups, axis=1) == 0) > 0.9
    assert len(np.unique(groups)) > 40


@pytest.mark.parametrize("rows", [150, 400, 1500])
@pytest.mark.parametrize("bend", [0, 1])
def test_a_rough_function_of_independent_rows_is_no_subject(rng, rows, bend):
    first, noise = rng.normal(size=(2, rows))
    second = bend * first**2 + 0.3**bend * noise
    assert found(np.sin(3 * first * second) + 0.15 * rng.normal(size=rows), first, second) == Dependence()
