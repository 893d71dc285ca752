"""Blending the learners' quantiles by stacking, and calibrating the blend."""
