"""`qgp.load`: an exported model's answers, with no server."""

import os
from pathlib import Path

import numpy as np

from qgp.estimator import QuantileGP
from qgp.estimator.answers import issue
from qgp.models.storage import Export


def load(path: str | os.PathLike[str]) -> QuantileGP:
    """The model in a file from `qgp export`, as a fitted `QuantileGP`. No code in the file is ever run.

    Raises `InputError` for a file that is cut, altered, foreign, or from a later version.
    The warnings of the model's training are issued as `EstimatorWarning`.
    """
    export = Export.from_bytes(Path(path).expanduser().read_bytes())
    model, estimator = export.model, QuantileGP()
    names = model.encoder.names
    given = {name: value for name, value in (export.options or {}).items() if name in vars(estimator)}
    fitted = {
        "_model": model.to_state(),
        "_lineage": export.lineage and export.lineage.to_state(),
        "_origin": {name: getattr(export, name) for name in ("options", "version", "parent", "fit_seconds")},
        "_names": names,
        "warnings_": list(model.warnings),
        "n_features_in_": len(names),
        "feature_names_in_": np.array(names, object),
    }
    estimator.__setstate__(given | {"method": model.method} | fitted)
    issue(model.warnings)
    return estimator
