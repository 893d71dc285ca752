"""The manual's nightly script, for 60 days."""

import io
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qgp
from tests.models.living import daily

MANUAL = Path(__file__).parents[2] / "docs" / "forecasting.md"
TRAINED, JUMP = 90, 30
LEVELS = {"north": 20, "south": 40, "west": 30}


def sales(days, first, jump=0):
    shops = [
        daily(days, first, shop, level + jump, seed) for seed, (shop, level) in enumerate(LEVELS.items())
    ]
    return pd.concat(shops)


@pytest.mark.filterwarnings("ignore::qgp.ServerWarning")
def test_sixty_nights_with_a_repeat_a_correction_and_a_jump(server, tmp_path):
    script = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], script)
    days = [sales(1, TRAINED + night, 6 * (night >= JUMP)) for night in range(60)]
    files = [[rows, rows] if night % 10 == 6 else [rows] for night, rows in enumerate(days)]
    files[12] = [days[12].assign(y=days[12].y + 1)]
    files[15] = [pd.concat([days[12], days[15]])]

    with qgp.Client(server.url) as client:
        client.fit(sales(TRAINED, 0), target="y", time="day", group="shop", name="each-night", progress=False)
        statuses, medians, ranges = [], [], []
        for night, runs in enumerate(files):
            for rows in runs:
                rows.to_csv(tmp_path / "sales.csv", index=False)
                today = date(2024, 1, 2) + timedelta(TRAINED + night)
                report, forecast = script["nightly"](client, "each-night", tmp_path / "sales.csv", today)
            assert report.rows == 3 * (night + 1)
            assert forecast.x["day"][0] == today.isoformat()
            statuses.append(report.status)
            medians.append(forecast.quantiles[::7, 1] - list(LEVELS.values()))
            ranges.append(forecast.quantiles[::7, ::2])
        recorded = pd.read_csv(io.BytesIO(client.outcomes_csv("each-night")))
        np.testing.assert_allclose(sorted(recorded.y), sorted(pd.concat(days).y))
        assert client.update("each-night", days[-1], progress=False).rows == 3 * (TRAINED + 60)

    assert "drifted" not in statuses[:JUMP]
    assert set(statuses[10:JUMP]) == {"ok"}  # an update does not empty the monitor
    # The last 100 outcomes still hold the jump's misses, which may make the monitor doubt. Later ranges hold.
    assert set(statuses[JUMP + 14 :]) <= {"ok", "doubtful"}
    low, high = np.concatenate(ranges[JUMP + 7 : -1]).T
    outcomes = pd.concat(days[JUMP + 8 :]).y
    assert outcomes.between(low, high).mean() == pytest.approx(0.9, abs=0.08)
    assert "drifted" in statuses[JUMP : JUMP + 7]
    np.testing.assert_allclose(medians[:JUMP], 0, atol=1.5)
    np.testing.assert_allclose(medians[JUMP + 14 :], 6, atol=1.5)
