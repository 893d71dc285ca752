"""The client's answers of several arrays, which it shares with the estimator."""

from qgp.results import Explanation, Summary

__all__ = ["Explanation", "Summary"]
