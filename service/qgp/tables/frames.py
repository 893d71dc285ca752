"""Data frames and series of pandas, Polars, Arrow and others, through Narwhals.

It is imported on first use, which a server and its training processes never make.
"""

from typing import Any

from qgp.errors import InputError
from qgp.tables.notices import shown


def is_frame(x: Any) -> bool:
    import narwhals as nw

    return nw.dependencies.is_into_dataframe(x) or _is_record_batch(x)


def frame_columns(x: Any) -> dict[Any, Any]:
    """A frame's columns by name, each as `series_values` gives it."""
    frame = _frame(x)
    return dict(zip(frame.columns, map(_values, frame.iter_columns()), strict=True))


def category_flags(x: Any) -> list[bool]:
    """For each column of a frame, whether its type is that of categories."""
    import narwhals as nw

    return [kind in (nw.Categorical, nw.Enum) for kind in _frame(x).schema.dtypes()]


def series_values(cells: Any) -> Any:
    """A series as an array of numbers or a list of Python's objects. Anything else stays as it is."""
    import narwhals as nw

    is_series = nw.dependencies.is_into_series(cells)
    return _values(nw.from_native(cells, series_only=True)) if is_series else cells


def _frame(x: Any) -> Any:
    import narwhals as nw

    try:
        return nw.from_arrow(x, backend="pyarrow") if _is_record_batch(x) else nw.from_native(x)
    except nw.exceptions.DuplicateError:
        names = list(getattr(x, "column_names", x.columns))
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"Two columns are named {shown(repeated)}.") from None


def _is_record_batch(x: Any) -> bool:
    import narwhals as nw

    arrow = nw.dependencies.get_pyarrow()
    return arrow is not None and isinstance(x, arrow.RecordBatch)


def _values(series: Any) -> Any:
    """Integers beside a gap stay a list, where an array of floats would round a long id."""
    is_plain = series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count())
    return series.to_numpy() if is_plain else series.to_list()
