"""Benchmarks of the monitor and of updates."""
