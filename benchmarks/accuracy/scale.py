"""Fits `auto` to a large simulated table and to a tenth of it, each in a fresh process, on one thread."""

import argparse
import io
import time
from collections.abc import Sequence
from dataclasses import dataclass

import joblib
import numpy as np

from benchmarks.command import header, in_fresh_process, peak_bytes, row
from benchmarks.protocol import losses
from qgp import QuantileGP
from qgp.core.data import Floats

_TAU = np.array([0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95])


@dataclass(frozen=True)
class Measured:
    """loss: over that of the true quantiles. peak_bytes: of the whole process, the table included."""

    seconds: float
    peak_bytes: int
    loss: float
    model_bytes: int


def true_quantiles(x: Floats, tau: Floats) -> Floats:
    """Friedman's (1991) function of five of the eight columns, plus skewed noise that grows with a sixth."""
    a, b, c, d, e, f, *_ = x.T[:, :, None]
    centre = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return np.asarray(centre - (0.5 + 2 * f) * np.log1p(-tau))


def simulate(rows: int, seed: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 8))
    return x, true_quantiles(x, rng.random((rows, 1)))[:, 0]


def measure(rows: int, test_rows: int) -> Measured:
    (x, y), (new, truth) = simulate(rows, 0), simulate(test_rows, 1)
    start = time.process_time()
    model = QuantileGP().fit(x, y)
    seconds = time.process_time() - start
    found = model.predict(new, quantiles=_TAU)
    peak = peak_bytes()
    loss, least = (losses(truth, quantiles, _TAU).mean() for quantiles in (found, true_quantiles(new, _TAU)))
    joblib.dump(model, file := io.BytesIO())
    return Measured(seconds, peak, float(loss / least), file.tell())


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.scale", description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000], help="the sizes, if several")
    parser.add_argument("--test-rows", type=int, default=50_000, help="that are scored; default: 50,000")
    options = parser.parse_args(arguments)
    rows, first = options.rows, None
    print(header("Rows", "Fit, CPU s", "Times the first", "Peak, GB", "Loss over the truth's", "Model, MB"))
    for count in rows if len(rows) > 1 else [rows[0] // 10, rows[0]]:
        found = in_fresh_process(measure, count, options.test_rows)
        first = first or found
        times = f"{found.seconds:.1f}", f"{found.seconds / first.seconds:.1f}"
        rest = f"{found.peak_bytes / 1e9:.2f}", f"{found.loss:.3f}", f"{found.model_bytes / 1e6:.1f}"
        print(row(f"{count:,}", *times, *rest), flush=True)


if __name__ == "__main__":
    main()
