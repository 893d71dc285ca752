"""A model seen along one feature: as data for the page, and as an SVG fan chart."""

from qgp.charts.profiles import FeatureRange, Profile, profile
from qgp.models import Model

__all__ = ["FeatureRange", "Profile", "fan_chart", "profile"]


def fan_chart(model: Model, feature: str | None = None) -> str:
    """Bands of quantiles over the training rows, as SVG. By default, along the most relevant feature."""
    from qgp.charts.fan import draw  # matplotlib is slow to import, and most servers never draw

    return draw(model, profile(model, feature))
