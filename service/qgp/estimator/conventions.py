"""scikit-learn's base classes and errors, or stand-ins where it is not installed."""

from qgp.errors import InputError

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.exceptions import DataConversionWarning, NotFittedError
except ImportError:
    # Without the extra, the estimator fits and answers; cloning and pipelines need it anyway.
    BaseEstimator, RegressorMixin = type("BaseEstimator", (), {}), type("RegressorMixin", (), {})
    DataConversionWarning, NotFittedError = UserWarning, InputError

__all__ = ["BaseEstimator", "DataConversionWarning", "NotFittedError", "RegressorMixin"]
