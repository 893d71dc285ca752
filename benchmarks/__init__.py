"""Measurements of qgp, outside the installed package. Run each as `python -m benchmarks.NAME`."""

import warnings

from qgp import EstimatorWarning

warnings.simplefilter("ignore", EstimatorWarning)  # advice on a table would break up the printed results
