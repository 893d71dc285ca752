"""The specification's examples. The requests work as they stand, and a test sends them."""

from typing import Any

from qgp.api.problems import problem
from qgp.api.schemas import fields, replies
from qgp.models import Cdf, Explanation, Forecast, Intervals, Quantiles, Samples, Summary, Totals
from qgp.replies import Model, Problem

_KM = [1, 2, 3, 4, 6, 7, 9, 10, 12, 15]
_MINUTES = [9, 12, 13, 18, 21, 27, 29, 38, 37, 55]
_NAME = fields.EXAMPLE_NAME
_ID = "m_4f1c0a9be27d83a65c10"
_ANSWER = {"model": _ID, "outcomes": 0, "warnings": []}
_SCORES = {"rows": 2, "pinball": [0.52, 0.48], "coverage": [0.0, 1.0], "crps": 1.3}
_MODEL = {
    "id": _ID,
    "name": _NAME,
    "names": [_NAME],
    "status": "ready",
    "progress": {"fraction": 1.0, "stage": "done"},
    "method": "auto",
    "created_at": "2027-01-05T10:00:00Z",
    "rows": 10,
    "target": "minutes",
    "features": [{"name": "km", "type": "number"}],
    "fit_seconds": 0.1,
    "diagnostics": {"tau": [0.1, 0.5, 0.9], "pinball": [0.7, 1.5, 0.9], "coverage": [0.1, 0.5, 0.9]},
    "warnings": [],
    "error": None,
}
_KNOWN = [{"km": 5, "minutes": 20}, {"km": 8, "minutes": 31}]
_COLUMNS = [{"name": name, "type": "number", "sample": [row[name] for row in _KNOWN]} for name in _KNOWN[0]]

FILE = "km,minutes\n" + "".join(f"{km},{minutes}\n" for km, minutes in zip(_KM, _MINUTES, strict=True))
PARAMETERS = {"x": ["5"], "tau": [0.1, 0.9]}
EXAMPLES: dict[type, dict[str, Any]] = {
    fields.TrainFields: {"x": {"km": _KM, "minutes": _MINUTES}, "target": "minutes", "name": _NAME},
    fields.QuantileFields: {"x": [{"km": 5}], "tau": [0.1, 0.9]},
    fields.IntervalFields: {"x": [{"km": 5}], "level": 0.8},
    fields.CdfFields: {"x": _KNOWN, "target": "minutes"},
    fields.SampleFields: {"x": [{"km": 5}], "count": 3, "seed": 1},
    fields.SummaryFields: {"x": [{"km": 5}], "tau": [0.9]},
    fields.ExplainFields: {"x": [{"km": 5}], "tau": [0.9]},
    fields.TotalFields: {"x": [{"km": 5}, {"km": 8}], "tau": [0.1, 0.9]},
    fields.ForecastFields: {"steps": 2, "tau": [0.1, 0.9]},
    fields.EvaluateFields: {"x": _KNOWN, "target": "minutes", "tau": [0.1, 0.9]},
    fields.OutcomeFields: {"x": _KNOWN},
    fields.UpdateFields: {"x": _KNOWN},
    fields.TableFields: {"x": _KNOWN},
    fields.NameFields: {"model": _ID},
    Model: _MODEL,
    replies.ModelPage: {"models": [_MODEL], "next": None},
    replies.Columns: {"rows": 2, "columns": _COLUMNS, **dict.fromkeys(["time", "group", "gaps", "target"])},
    Quantiles: _ANSWER | {"tau": [0.1, 0.9], "quantiles": [[16.1, 24.3]]},
    Intervals: _ANSWER | {"level": 0.8, "lower": [16.1], "median": [19.8], "upper": [24.3]},
    Cdf: _ANSWER | {"cdf": [0.53, 0.68]},
    Samples: _ANSWER | {"samples": [[19.9, 25.7, 16.7]]},
    Summary: _ANSWER
    | {"tau": [0.9], "mean": [20.1], "deviation": [3.3], "mean_below": [[19.4]], "mean_above": [[26.4]]},
    Explanation: _ANSWER
    | {"tau": [0.9], "features": ["km"], "base": [31.0], "contributions": [[[-6.7]]], "quantiles": [[24.3]]},
    Totals: _ANSWER | {"keys": [None], "tau": [0.1, 0.9], "quantiles": [[43.2, 56.4]]},
    Forecast: _ANSWER
    | {"x": {"date": ["2027-01-06", "2027-01-07"]}, "tau": [0.1, 0.9], "quantiles": [[11, 19], [10, 21]]},
    replies.Evaluation: _ANSWER | _SCORES | {"tau": [0.1, 0.9], "groups": None},
    Problem: problem(404, "model_not_found", f"No model has the id or name '{_NAME}'."),
}
