"""Gaussian processes: kernels, hyperpriors, tuning, and exact, sparse and nearest-neighbour posteriors.

The modules here serve `auto`. `ard` holds the paper's single-kernel GP, on the same correlation functions.
"""
