"""The four methods that the paper compares itself with.

Each module's `train(x, y, tau)` is a `benchmarks.protocol.ArrayTrain`. All fit each τ on its own,
so nothing keeps their quantiles in order.
"""
