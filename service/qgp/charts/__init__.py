"""A model seen along one feature: as data for the page, and as an SVG fan chart."""

from collections.abc import Sequence

from qgp.charts.outlooks import SeriesHistory, outlook, series_history
from qgp.charts.profiles import FeatureRange, Profile, profile
from qgp.errors import InputError
from qgp.models import Model
from qgp.tables.table import Cell

__all__ = ["FeatureRange", "Profile", "SeriesHistory", "fan_chart", "profile", "series_history"]


def fan_chart(
    model: Model, feature: str | None = None, group: Sequence[Cell] | None = None, *, with_rows: bool = True
) -> str:
    """Bands of quantiles over the training rows, as SVG. By default, along the most relevant feature.

    A model with a time is drawn along that by default: the past of one `group`, and the fan beyond it.
    """
    from qgp.charts.fan import draw, draw_outlook  # matplotlib is slow to import, and most servers never draw

    if model.history and feature in (None, model.encoder.columns.time):
        ahead = outlook(model, group)
        return draw_outlook(model, ahead if with_rows else ahead.without_rows())
    if group:
        raise InputError("group chooses a series, so it applies only to a chart along a model's time.")
    along = profile(model, feature)
    return draw(model, along if with_rows else along.without_rows())
