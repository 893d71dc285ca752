"""The figures of Quadrianto, Kersting, Reid, Caetano and Buntine (ICDM 2009), by table and method."""

# Its Table 1: the mean absolute error against the true quantile, at τ = 0.1, 0.25, 0.5, 0.75 and 0.9.
# Its Table 2: the pinball loss on standardised y, at τ = 0.1, 0.5 and 0.9.
PUBLISHED: dict[tuple[str, str], tuple[float, ...]] = {
    ("toy1", "qsvm"): (0.082, 0.064, 0.027, 0.024, 0.094),
    ("toy1", "hqgp"): (0.062, 0.041, 0.031, 0.038, 0.056),
    ("toy2", "qsvm"): (0.099, 0.247, 0.509, 0.804, 0.939),
    ("toy2", "hqgp"): (0.529, 0.294, 0.240, 0.479, 0.993),
    ("antigen", "linear"): (0.293, 0.264, 0.292),
    ("antigen", "qsvm"): (0.123, 0.249, 0.128),
    ("antigen", "reduction"): (0.122, 0.266, 0.131),
    ("antigen", "qgp"): (0.116, 0.255, 0.126),
    ("motorcycle", "linear"): (0.396, 0.389, 0.387),
    ("motorcycle", "qsvm"): (0.090, 0.202, 0.085),
    ("motorcycle", "reduction"): (0.094, 0.190, 0.083),
    ("motorcycle", "qgp"): (0.092, 0.186, 0.089),
    ("motorcycle", "hqgp"): (0.079, 0.187, 0.070),
    ("bmd", "linear"): (0.328, 0.325, 0.324),
    ("bmd", "qsvm"): (0.122, 0.306, 0.152),
    ("bmd", "reduction"): (0.121, 0.311, 0.154),
    ("bmd", "qgp"): (0.135, 0.310, 0.168),
    ("bmd", "hqgp"): (0.123, 0.309, 0.153),
    ("california", "linear"): (0.283, 0.225, 0.254),
    ("california", "reduction"): (0.108, 0.263, 0.167),
    ("california", "sparse_qgp"): (0.104, 0.272, 0.175),
}
