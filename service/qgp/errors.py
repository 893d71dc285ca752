"""The one exception tree. `qgp.api` maps it to HTTP statuses; nothing here knows of them."""


class QgpError(Exception):
    """`code` is a stable word for programs; `detail` names the cause for people."""

    code = "error"

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code is not None:
            self.code = code


class InputError(QgpError, ValueError):
    """The request or its table is wrong, and sending it again will not help."""

    code = "invalid_input"


class LimitError(InputError):
    """The input is past a stated size limit."""

    code = "too_large"


class FitError(QgpError):
    """The numerics failed on data that passed every check."""

    code = "fit_failed"


class NotFoundError(QgpError):
    """No model has this id or name."""

    code = "model_not_found"


class ConflictError(QgpError):
    """The model's state does not allow this: `model_not_ready`, `model_failed` and the like."""

    code = "model_not_ready"


class QueueFullError(QgpError):
    """Too many jobs are waiting; try again later."""

    code = "queue_full"


class UnavailableError(QgpError):
    """The database or the store is away; try again later."""

    code = "unavailable"
