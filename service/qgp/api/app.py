"""The app factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from starlette.exceptions import HTTPException

from qgp import web
from qgp.api import specification
from qgp.api.admission.access import Access
from qgp.api.middleware import RequestMiddleware
from qgp.api.problems import routing_refusal
from qgp.api.routes import answers, columns, life, operations, portable, training
from qgp.api.state import AppState
from qgp.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """The ASGI app. Its lifespan opens the database and the store, and runs jobs if it has slots."""
    access = Access(settings, reading=[*answers.router.routes, *columns.router.routes])
    state = AppState(settings, access)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await to_thread.run_sync(state.service.start)
        try:
            yield
        finally:
            await to_thread.run_sync(state.service.stop)

    app = specification.App(
        title="qgp",
        version=version("qgp"),
        description=specification.DESCRIPTION,
        # Routes are tried in order, so the busiest come first.
        routes=[
            *answers.router.routes,
            *operations.router.routes,
            *life.router.routes,
            *portable.router.routes,
            *training.router.routes,
            *columns.router.routes,
        ],
        exception_handlers={HTTPException: routing_refusal},
        lifespan=lifespan,
        servers=[{"url": "."}],  # beside the document, wherever a proxy serves that
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.qgp = state
    app.add_middleware(RequestMiddleware, access, state)
    web.mount(app)
    return app
