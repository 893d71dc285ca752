"""A model's life after the fit: the outcomes of its answers, the monitor of those, and updates from them."""
