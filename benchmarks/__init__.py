"""Measurements of qgp, outside the installed package. Run each as `python -m benchmarks.NAME`."""
