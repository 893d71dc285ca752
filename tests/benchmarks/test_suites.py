import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.datasets import SUITES, Source
from benchmarks.suites import draw


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_every_table_loads(suite):
    source = Source(suite=suite)
    for name in source.entries:
        table = source.load(name)
        assert len(table.x) == len(table.y) > 90, name
        assert np.isfinite(table.y).all(), name
        if table.design.season:
            keys = [key for key in (table.design.time, table.design.group) if key]
            assert not table.x.duplicated(keys).any(), name


def test_no_table_is_in_two_suites():
    names = [name for tables in SUITES.values() for name in tables]
    assert len(set(names)) == len(names)


@pytest.mark.slow
def test_the_wide_suite_is_what_its_rule_draws():
    assert draw.draw() == json.loads(draw.DRAWN.read_bytes())


def test_columns_that_give_the_target_away_are_found():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(300, 3)), columns=["large", "small", "unrelated"])
    y = 2 * x.large + x.small
    x = x.assign(power=np.exp(y), band=np.where(y > 0, "high", "low"), noisy=y + rng.normal(size=300))
    assert {name for name, _ in draw.leaks(x, y)} == {"power", "band", "large"}
