"""The app factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from starlette.exceptions import HTTPException

from qgp import web
from qgp.api import answers, operations, specification, training
from qgp.api.access import Access
from qgp.api.backend import Backend
from qgp.api.gate import Gate
from qgp.api.metrics import Metrics
from qgp.api.problems import routing_refusal
from qgp.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """The ASGI app. Its lifespan opens the database and the store, and runs jobs if it has slots."""
    backend = Backend(settings)
    metrics = Metrics(backend.service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await to_thread.run_sync(backend.service.start)
        try:
            yield
        finally:
            await to_thread.run_sync(backend.service.stop)

    app = specification.App(
        title="qgp",
        version=version("qgp"),
        description=specification.DESCRIPTION,
        # Routes are tried in order, so the busiest come first.
        routes=[*answers.router.routes, *operations.router.routes, *training.router.routes],
        exception_handlers={HTTPException: routing_refusal},
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.backend, app.state.metrics = backend, metrics
    app.add_middleware(Gate, Access(settings), metrics)
    web.mount(app)
    return app
