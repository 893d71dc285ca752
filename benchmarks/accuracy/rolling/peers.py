"""The peers. Each sees all rows up to an origin, and the features of the rows ahead.

Each gives quantiles (rows, τ) for the whole table, of which only the forecast rows are read. Their libraries
are optional, so are imported late.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.accuracy.bench.forecasters import chronos
from benchmarks.accuracy.rolling.tables import Rolling
from qgp.core.data import Floats

_CONTEXT = 1024  # steps that Chronos-2 sees
_GARCH_DAYS = 20  # between refits
_HELD_OUT = 0.15  # of the steps, on which boosting stops and its ranges are corrected


def _features(table: Rolling) -> pd.DataFrame:
    """As numbers."""
    frame = table.frame.drop(columns=[table.target, table.time, *(table.group or [])])
    return frame.assign(
        **{name: pd.factorize(frame[name])[0] for name in frame.select_dtypes(exclude="number")}
    )


def _series(table: Rolling) -> np.ndarray:
    return np.asarray(table.frame.groupby(table.group).ngroup() if table.group else 0 * table.step)


def garch(table: Rolling, tau: Floats) -> Floats:
    """GARCH(1, 1) with Student errors, one step ahead."""
    from arch import arch_model  # type: ignore[import-not-found, unused-ignore]

    y = table.frame[table.target].to_numpy(float)
    model, quantiles = arch_model(y, dist="t"), np.zeros((len(y), len(tau)))
    for start in range(table.first, len(y), _GARCH_DAYS):
        fitted, days = model.fit(last_obs=start, disp="off").params, slice(start, start + _GARCH_DAYS)
        shape = stats.t.ppf(tau, fitted["nu"]) * np.sqrt(1 - 2 / fitted["nu"])
        quantiles[days] = fitted["mu"] + np.outer(model.fix(fitted).conditional_volatility[days], shape)
    return quantiles


def chronos_2(table: Rolling, tau: Floats) -> Floats:
    rows = _features(table).assign(_y=table.frame[table.target], _row=table.frame.index).set_index(table.step)
    quantiles = np.zeros((len(rows), len(tau)))
    for _, own in rows.groupby(_series(table)):
        even = own.reindex(range(table.step.max() + 1))
        y, place = even.pop("_y").astype(float), even.pop("_row")
        for start in range(table.first, len(even), table.horizon):
            past, ahead = slice(max(start - _CONTEXT, 0), start), slice(start, start + table.horizon)
            found = chronos(y.iloc[past], even.iloc[past], even.iloc[ahead], table.season, tau)
            quantiles[place.iloc[ahead].dropna().astype(int)] = found[place.iloc[ahead].notna()]
    return quantiles


def lightgbm_with_lags(table: Rolling, tau: Floats) -> Floats:
    """A model for each τ, of y's change from its recent level. Pairs of levels are conformalised."""
    import lightgbm

    y = table.frame[table.target].to_numpy(float)
    values = np.log1p(y) if y.min() >= 0 else y
    x, level = _lagged(table, values)
    change, known = values - level, (table.step < table.first) & np.isfinite(level)
    held = known & (table.step >= (1 - _HELD_OUT) * table.first)

    checked, quantiles = np.empty((held.sum(), len(tau))), np.empty((len(y), len(tau)))
    for place, alpha in enumerate(tau):
        settings = {"objective": "quantile", "alpha": alpha, "learning_rate": 0.05, "num_leaves": 15}
        settings |= {"verbose": -1, "num_threads": 1}
        earlier, last, every = (
            lightgbm.Dataset(x[rows], change[rows]) for rows in (known & ~held, held, known)
        )
        stop = lightgbm.early_stopping(50, verbose=False)
        trial = lightgbm.train(settings, earlier, 500, valid_sets=[last], callbacks=[stop])
        checked[:, place] = trial.predict(x[held])
        quantiles[:, place] = lightgbm.train(settings, every, max(trial.best_iteration, 1)).predict(x)
    checked, quantiles = np.sort(checked), np.sort(quantiles)
    for low in range(len(tau) // 2):
        outside = np.maximum(checked[:, low] - change[held], change[held] - checked[:, -1 - low])
        quantiles[:, [low, -1 - low]] += np.quantile(outside, 1 - 2 * tau[low]) * np.array([-1, 1])
    quantiles += np.nan_to_num(level, nan=values[known].mean())[:, None]
    return np.expm1(quantiles) if y.min() >= 0 else quantiles


def _lagged(table: Rolling, values: Floats) -> tuple[pd.DataFrame, Floats]:
    """What was known of each row at its origin, and its series' recent level."""
    series, steps = _series(table), (table.step - table.first) % table.horizon + 1
    by_step = np.full((table.step.max() + 1, series.max() + 1), np.nan)
    by_step[table.step, series] = values
    past = pd.DataFrame(by_step).ffill()

    def at_origin(by_series: pd.DataFrame) -> Floats:
        return np.where(table.step >= steps, by_series.to_numpy()[table.step - steps, series], np.nan)

    level, features = at_origin(past.rolling(28, 1).mean()), _features(table)
    x = {"level": level, "steps": steps, "recent": at_origin(past.rolling(5, 1).mean()) - level}
    x |= {f"lag_{lag}": at_origin(past.shift(lag)) - level for lag in range(3)}
    x |= {f"size_{rows}": at_origin(past.diff().abs().rolling(rows, 1).mean()) for rows in (5, 28)}
    for period in (table.season, 7 * table.season) if table.season > 12 else (table.season,):
        back = period * -(-table.horizon // period)
        x[f"season_{period}"] = past.shift(back).to_numpy()[table.step, series] - level
    if table.frame[table.time].dtype.kind not in "if":
        moments = pd.to_datetime(table.frame[table.time]).dt
        x |= {"hour": moments.hour, "weekday": moments.weekday, "month": moments.month}
    usual = features.apply(
        lambda column: column.groupby(series).transform(lambda own: own.shift().rolling(12, 1).mean())
    )
    groups = table.frame[table.group or []].astype("category")
    return pd.concat(
        [pd.DataFrame(x), features, (features - usual).add_suffix("_change"), groups], axis=1
    ), level


PEERS: dict[str, Callable[[Rolling, Floats], Floats]] = {
    "lagged": lightgbm_with_lags,
    "garch": garch,
    "chronos2": chronos_2,
}
