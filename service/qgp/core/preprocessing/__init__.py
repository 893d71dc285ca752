"""From a dataset's own units to what a GP works on: scaled and encoded x, and warped y."""
