"""From a table and its options to a fitted model."""
