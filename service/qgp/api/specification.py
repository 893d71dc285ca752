"""The OpenAPI document. `python -m qgp.api > openapi/openapi.json` writes it.

Routes read their own bodies and queries, so FastAPI cannot see them. `described` states them,
from the same classes that check them.
"""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from qgp.api import problems
from qgp.api.bodies import query_keys
from qgp.api.encoding import JSON
from qgp.api.examples import EXAMPLES, FILE, PARAMETERS
from qgp.api.fields import NAME_PATTERN, Fields, FileFields
from qgp.api.media import FILE_TYPES
from qgp.api.replies import Problem

Json = dict[str, Any]

DESCRIPTION = """Conditional quantiles that never cross.

Send a table to `POST /models`, then ask the model about new rows. A table is JSON (`x`), or a CSV,
Parquet or xlsx file as the raw body, with the other fields in the query string. Lists repeat the key:
`?tau=0.1&tau=0.9`. Errors are `application/problem+json`."""

IDEMPOTENCY_KEY: Json = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat with the same key returns the first model.",
    "schema": {"type": "string", "pattern": "^[ -~]{1,255}$"},
}
_PATH_PARAMETERS: Json = {
    "id": {"description": "A model's id; to read or predict, also a name.", "schema": {"type": "string"}},
    "name": {
        "description": "It may not start with `m_`.",
        "schema": {"type": "string", "pattern": NAME_PATTERN},
    },
}
_MEANINGS = {
    201: "The model is ready.",
    202: "The job is stored.",
    401: "The API key is missing or unknown.",
    403: "A read key may not do this, or the Host or Origin is not allowed.",
    404: "No model has this id or name.",
    409: "The model's state does not allow this.",
    413: "The request or its reply is past a size limit.",
    415: "The body's media type is not read.",
    422: "The input is wrong.",
    429: "The queue is full.",
    503: "The database or the store is away.",
}
_LOCATION = {"Location": {"description": "The model's path.", "required": True, "schema": {"type": "string"}}}
_RETRY = {"Retry-After": {"description": "Seconds.", "required": True, "schema": {"type": "integer"}}}
_HEADERS = {201: _LOCATION, 202: _LOCATION, 429: _RETRY, 503: _RETRY}


def described(
    reply: type[BaseModel] | None,
    *,
    body: type[Fields] | None = None,
    query: type[Fields] = Fields,
    header: Json | None = None,
    statuses: tuple[int, ...] = (200,),
    media_type: str | None = None,
    errors: Iterable[int] = (),
    only: Iterable[int] | None = None,
) -> Json:
    """A route's keyword arguments. `errors` adds to the usual error statuses, and `only` replaces them."""
    content = {JSON: _content(reply)} if reply else {}
    if media_type:
        content[media_type] = {"schema": {"type": "string"}}
    failures = only if only is not None else {401, 403, 422, 503, *errors, *((413, 415) if body else ())}
    responses = {status: _response(status, content) for status in statuses}
    responses |= {status: _response(status, {problems.MEDIA_TYPE: _content(Problem)}) for status in failures}

    operation: Json = {"parameters": _parameters(query, query.model_fields) + ([header] if header else [])}
    if body:
        bodies = {JSON: _content(body)}
        if keys := query_keys(body):
            bodies |= {kind: {"schema": {"type": "string", "format": "binary"}} for kind in FILE_TYPES}
            bodies["text/csv"] = {"schema": {"type": "string"}, "example": FILE}
            beside = _parameters(body, keys) + _parameters(FileFields, keys)
            operation["parameters"] += [_beside_a_file(parameter) for parameter in beside]
        operation["requestBody"] = {"required": True, "content": bodies}
    operation["responses"] = {str(status): responses[status] for status in sorted(responses)}
    if only is not None and 401 not in failures:
        operation["security"] = []
    return {"openapi_extra": operation, "status_code": statuses[0]}


def _content(schema: type[BaseModel]) -> Json:
    described = schema.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"schema": described} | ({"example": EXAMPLES[schema]} if schema in EXAMPLES else {})


def _response(status: int, content: Json) -> Json:
    response = {"description": _MEANINGS.get(status, HTTPStatus(status).phrase), "content": content}
    return {key: value for key, value in (response | {"headers": _HEADERS.get(status)}).items() if value}


def _parameters(schema: type[Fields], keys: Iterable[str]) -> list[Json]:
    described = schema.model_json_schema()
    parameters = []
    for name, field in described["properties"].items():
        if name in keys:
            parameter: Json = {"name": name, "in": "query", "required": name in described.get("required", ())}
            if "description" in field:
                parameter["description"] = field["description"]
            # A query string has no null, and a list of one stands for a single value.
            choices = [choice for choice in _choices(field) if choice.get("type") != "null"]
            plain = {key: value for key, value in choices[-1].items() if key not in ("title", "description")}
            if field.get("default") is not None:
                plain["default"] = field["default"]
            if "$ref" in plain:
                parameter["content"] = {JSON: {"schema": plain}}
            else:
                parameter["schema"] = plain
            parameters.append(parameter | ({"example": PARAMETERS[name]} if parameter["required"] else {}))
    return parameters


def _choices(field: Json) -> list[Json]:
    return (
        [choice for option in field["anyOf"] for choice in _choices(option)] if "anyOf" in field else [field]
    )


def _beside_a_file(parameter: Json) -> Json:
    """With no default or example, which the reference page would send along with a JSON body."""
    parameter.get("schema", {}).pop("default", None)
    return {key: value for key, value in parameter.items() if key != "example"} | {"required": False}


class App(FastAPI):
    def openapi(self) -> Json:
        if not self.openapi_schema:
            self.openapi_schema = _document(self)
        return self.openapi_schema


def _document(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    schemas: Json = {}
    for route in app.routes:
        if not (stated := getattr(route, "openapi_extra", None)):
            continue
        path, name, methods = (getattr(route, key) for key in ("path", "name", "methods"))
        in_path = [
            {"name": key, "in": "path", "required": True, "example": PARAMETERS[key], **parameter}
            for key, parameter in _PATH_PARAMETERS.items()
            if f"{{{key}}}" in path
        ]
        operation = document["paths"][path][min(methods).lower()]
        operation |= _hoisted(stated, schemas) | {"operationId": name}
        operation["parameters"] = in_path + operation["parameters"]
    key = {"type": "http", "scheme": "bearer", "description": "Needed if the server has API keys."}
    document["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"key": key}}
    document["security"] = [{}, {"key": []}]
    return document


def _hoisted(value: Any, schemas: Json) -> Any:
    """A copy in which each class's schema is a reference into `schemas`, so that it stands once."""
    if not isinstance(value, dict):
        return value
    if "title" in value and "properties" in value:
        schemas |= value.get("$defs", {})
        schemas[value["title"]] = {key: part for key, part in value.items() if key != "$defs"}
        return {"$ref": f"#/components/schemas/{value['title']}"}
    return {key: _hoisted(part, schemas) for key, part in value.items()}
