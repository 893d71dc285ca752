"""Forecasts as they are really made: train once, then forecast and record the outcomes, again and again."""
