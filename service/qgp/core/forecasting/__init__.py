"""Forecasts of later rows: from the filters of `qgp.core.series` to a distribution that follows outcomes."""
