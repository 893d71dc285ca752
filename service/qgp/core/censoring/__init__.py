"""Censored targets: rows whose true y is only known to lie above the one given.

`completion` draws the unseen values, so that the usual fit can learn from every row. `scoring` judges a
model on what was seen alone. Both assume that, given x, being cut off says nothing more about y.
"""
