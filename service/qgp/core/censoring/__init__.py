"""Censored targets: rows whose true y is only known to lie above the one given.

`completion` draws the unseen values, so that the usual fit can learn from every row. Where `plateau` finds
that endings die out, `cure` fits the share that never ends, and `mixture` joins it to the fit.
All assume that, given x, being cut off says nothing more about y.
"""
