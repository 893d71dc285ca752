"""The page, the example tables and the API reference, all served without a network."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Scope

from qgp import examples

_STATIC = Path(__file__).parent / "static"

# Should users' text ever reach the page as markup, the browser still refuses to run it.
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# Browsers otherwise guess how long to keep a file, and mix old modules with new after an upgrade.
_REVALIDATE = {"Cache-Control": "no-cache"}


def _page() -> str:
    """The page's frame, with the templates that each folder keeps beside its scripts."""
    templates = "\n".join(path.read_text("utf-8") for path in sorted(_STATIC.glob("*/templates.html")))
    return (
        (_STATIC / "index.html")
        .read_text("utf-8")
        .replace("<!-- each folder's templates.html -->", templates)
    )


class _Files(StaticFiles):
    """A package's data files, without the Python beside them."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if Path(path).suffix in (".py", ".pyc"):
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        response.headers.update(_REVALIDATE)
        return response


def mount(app: FastAPI) -> None:
    """Add `/`, `/docs`, `/static` and `/examples`. Links are relative, so a proxy may add a prefix."""

    @app.get("/", include_in_schema=False)
    def page() -> HTMLResponse:
        return HTMLResponse(_page(), headers={"Content-Security-Policy": _POLICY} | _REVALIDATE)

    @app.get("/docs", include_in_schema=False)
    async def reference() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="qgp API",
            swagger_js_url="static/swagger/swagger-ui-bundle.js",
            swagger_css_url="static/swagger/swagger-ui.css",
            swagger_favicon_url="static/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.mount("/static/swagger", _Files(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", _Files(directory=_STATIC))
    app.mount("/examples", _Files(directory=examples.FOLDER))
