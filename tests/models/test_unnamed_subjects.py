"""A panel of drivers without the column that names them, in which no set of columns is an exact key."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.models.fitting import ask, fit, warning


@pytest.mark.slow
def test_other_drivers_get_honest_ranges():
    rows = pd.read_csv(Path(__file__).parent / "inputs" / "unnamed-subjects.csv")
    known, other = (rows[side].drop(columns="driver") for side in (rows.driver < 200, rows.driver >= 200))
    model = fit(known, method="auto", target="pay")
    assert "close in 'years', 'grade'" in warning(model.warnings, "dependent_rows")["message"]
    low, high = ask(model, other, [0.05, 0.95]).T
    assert 0.85 < np.mean((low <= other.pay) & (other.pay <= high)) < 0.95
