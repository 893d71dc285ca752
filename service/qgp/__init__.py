"""Conditional quantiles that never cross."""
