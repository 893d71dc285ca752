"""The one tree of warnings, so that a single filter of Python's `warnings` covers them all."""


class QgpWarning(UserWarning):
    """`code` is a stable word for programs, such as `extrapolation`.

    One about some rows has their `count`, and the first 100 in `rows`. `bad_rows` also has their `causes`.
    """

    def __init__(
        self,
        message: str,
        code: str = "",
        count: int | None = None,
        rows: list[int] | None = None,
        causes: list[str] | None = None,
    ) -> None:
        super().__init__(message)
        self.message, self.code, self.count, self.rows, self.causes = message, code, count, rows, causes


class EstimatorWarning(QgpWarning):
    """Issued by `QuantileGP` and `load`, wherever a server would have warned."""
