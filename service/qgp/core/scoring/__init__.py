"""Losses, and the diagnostics of a fit."""
