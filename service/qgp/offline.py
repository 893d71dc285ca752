"""`qgp.load`: an exported model's answers, with no server."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from qgp.estimator import QuantileGP
from qgp.estimator.answers import issue
from qgp.models.storage import Export, Signature


def load(path: str | os.PathLike[str]) -> QuantileGP:
    """The model in a file from `qgp export`, as a fitted `QuantileGP`. No code in the file is ever run.

    Raises `InputError` for a file that is cut, altered, foreign, or from a later version.
    The warnings of the model's training are issued as `EstimatorWarning`.
    """
    export = Export.from_bytes(Path(path).expanduser().read_bytes())
    model, estimator = export.model, QuantileGP()
    signature = export.signature or Signature(model.encoder.names, has_names=True, quantiles=0.5)
    names = signature.names
    given = {name: value for name, value in (export.options or {}).items() if name in vars(estimator)}
    given |= {"method": model.method, "quantiles": signature.quantiles}
    if not set(model.encoder.columns.group) <= set(names):
        given["group"] = None  # fit was given groups, and no column of X
    fitted: dict[str, Any] = {
        "_model": model.to_state(),
        "_lineage": export.lineage and export.lineage.to_state(),
        "_origin": {name: getattr(export, name) for name in ("options", "version", "parent", "fit_seconds")},
        "_names": names,
        "warnings_": list(model.warnings),
        "n_features_in_": len(names),
    }
    if signature.has_names:
        fitted["feature_names_in_"] = np.array(names, object)
    estimator.__setstate__(given | fitted)
    issue(model.warnings)
    return estimator
