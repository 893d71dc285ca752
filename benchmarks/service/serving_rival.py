"""What `serving.py` compares with: a minimal FastAPI app that serves one LightGBM model per quantile.

Usage: python -m benchmarks.service.serving_rival TABLE.csv PORT
"""

import sys

import lightgbm
import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

TAU = [0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95]


class Question(BaseModel):
    x: list[dict[str, float]]


def booster(x: np.ndarray, y: np.ndarray, tau: float) -> lightgbm.Booster:
    """As many trees as a held-out fifth of the rows supports."""
    options = {"objective": "quantile", "alpha": tau, "learning_rate": 0.05, "verbose": -1, "num_threads": 1}
    held = np.random.default_rng(0).random(len(y)) < 0.2
    trial = lightgbm.train(
        options,
        lightgbm.Dataset(x[~held], y[~held]),
        2000,
        valid_sets=[lightgbm.Dataset(x[held], y[held])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    return lightgbm.train(options, lightgbm.Dataset(x, y), trial.best_iteration)


def create_app(table: pd.DataFrame) -> FastAPI:
    *features, target = table.columns
    boosters = [booster(table[features].to_numpy(), table[target].to_numpy(), tau) for tau in TAU]
    app = FastAPI()

    # On the event loop, with no keys, log or metrics: the fastest that such an app can be.
    @app.post("/quantiles")
    async def quantiles(question: Question) -> dict[str, list[list[float]]]:
        x = np.array([[row[name] for name in features] for row in question.x])
        return {"quantiles": np.column_stack([each.predict(x, num_threads=1) for each in boosters]).tolist()}

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(pd.read_csv(sys.argv[1])), port=int(sys.argv[2]), log_level="warning")
