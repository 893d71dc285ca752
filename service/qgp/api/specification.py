"""The OpenAPI document. `python -m qgp.api > openapi/openapi.json` writes it.

FastAPI describes the paths, headers and replies. It has no way to state a body that is JSON or a file,
with fields in either the body or the query, so `described` adds those from the classes that check them.
"""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema
from starlette.responses import Response

from qgp.api import problems
from qgp.api.handling.bodies import query_keys
from qgp.api.schemas.examples import EXAMPLES, FILE, PARAMETERS
from qgp.api.schemas.fields import Fields, FileFields
from qgp.api.schemas.replies import schema_of
from qgp.api.transport.encoding import JSON
from qgp.api.transport.media import FILE_TYPES
from qgp.models.storage import MEDIA_TYPE as MODEL_FILE
from qgp.replies import Model

Json = dict[str, Any]

DESCRIPTION = """Conditional quantiles that never cross.

Send a table to `POST /models`, then ask the model about new rows. A table is JSON (`x`), or a CSV,
Parquet or xlsx file as the raw body, with the other fields in the query string. Lists repeat the key:
`?tau=0.1&tau=0.9`. Errors are `application/problem+json`."""

_MEANINGS = {
    201: "It is stored; a model is ready.",
    202: "The job is stored.",
    401: "The API key is missing or unknown.",
    403: "A read key may not do this, or the Host or Origin is not allowed.",
    404: "No model has this id or name.",
    408: "The body stopped arriving.",
    409: "The model's state does not allow this.",
    413: "The request or its reply is past a size limit.",
    415: "The body's media type is not read.",
    422: "The input is wrong.",
    429: "The queue of jobs is full, or other requests hold the memory that this one needs.",
    503: "The database or the store is away.",
}
_ERRORS, _BODY_ERRORS = (401, 403, 422, 503), (408, 413, 415, 429)
_LOCATION = {"Location": {"description": "The model's path.", "required": True, "schema": {"type": "string"}}}
_RETRY = {"Retry-After": {"description": "Seconds.", "required": True, "schema": {"type": "integer"}}}
_HEADERS = {201: _LOCATION, 202: _LOCATION, 429: _RETRY, 503: _RETRY}
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_REFERENCE = "#/components/schemas/{model}"
_PROBLEM = {problems.MEDIA_TYPE: {"schema": {"$ref": _REFERENCE.format(model="Problem")}}}

_bodies: list[type[Fields]] = []  # those that the routes refer to


class App(FastAPI):
    def openapi(self) -> Json:
        if not self.openapi_schema:
            _complete(super().openapi())
        return super().openapi()


def described(
    reply: type | None,
    *,
    body: type[Fields] | None = None,
    query: type[Fields] = Fields,
    statuses: tuple[int, ...] = (200,),
    media_type: str | None = None,
    upload: str | None = None,
    optional: bool = False,
    errors: Iterable[int] = (),
    only: Iterable[int] | None = None,
) -> Json:
    """A route's keyword arguments. `errors` adds to the usual error statuses, and `only` replaces them.

    upload: the media type of a body that is no table and has no fields. optional: whether the body is.
    """
    failures = {*_ERRORS, *errors, *(_BODY_ERRORS if body or upload else ())} if only is None else set(only)
    body_of_reply = _BINARY if media_type == MODEL_FILE else {"schema": {"type": "string"}}
    content = {media_type: body_of_reply} if media_type else {}
    model = {"model": schema_of(reply)} if reply else {}
    responses = {status: _response(status, content) | model for status in statuses}
    if reply is not Model:  # only a model has a path
        responses.get(201, {}).pop("headers", None)
    responses |= {status: _response(status, _PROBLEM) for status in sorted(failures)}

    operation: Json = {"parameters": _parameters(query, query.model_fields)}
    if body:
        keys = query_keys(body)
        beside = _parameters(body, keys) + _parameters(FileFields, keys)
        operation["parameters"] += map(_beside_a_file, beside)
        operation["requestBody"] = {"required": not optional, "content": _request_content(body)}
    if upload:
        operation["requestBody"] = {"required": True, "content": {upload: _BINARY}}
    if 401 not in failures:
        operation["security"] = []
    arguments: Json = {"responses": responses, "openapi_extra": operation, "status_code": statuses[0]}
    arguments["generate_unique_id_function"] = lambda route: route.name
    return arguments if reply else arguments | {"response_class": Response}


def _response(status: int, content: Json) -> Json:
    response = {"description": _MEANINGS.get(status, HTTPStatus(status).phrase), "content": content}
    return {key: value for key, value in (response | {"headers": _HEADERS.get(status)}).items() if value}


def _request_content(body: type[Fields]) -> Json:
    _bodies.append(body)
    schema = {"$ref": _REFERENCE.format(model=body.__name__)}
    content: Json = {JSON: {"schema": schema, "example": EXAMPLES.get(body)}}
    if query_keys(body):
        content |= dict.fromkeys(FILE_TYPES, _BINARY)
        content["text/csv"] = {"schema": {"type": "string"}, "example": FILE}
    return content


def _parameters(schema: type[Fields], keys: Iterable[str]) -> list[Json]:
    described = schema.model_json_schema(ref_template=_REFERENCE)
    parameters = []
    for name, field in described["properties"].items():
        if name in keys:
            parameter: Json = {"name": name, "in": "query", "required": name in described.get("required", ())}
            parameter["description"] = field.get("description")
            # A query string has no null, and a list of one stands for a single value.
            choices = [choice for choice in _choices(field) if choice.get("type") != "null"]
            plain = {key: value for key, value in choices[-1].items() if key not in ("title", "description")}
            plain["default"] = field.get("default")
            if "$ref" in plain:
                parameter["content"] = {JSON: {"schema": plain}}
            else:
                parameter["schema"] = plain
            parameters.append(
                parameter | ({"example": PARAMETERS.get(name)} if parameter["required"] else {})
            )
    return parameters


def _choices(field: Json) -> list[Json]:
    return (
        [choice for option in field["anyOf"] for choice in _choices(option)] if "anyOf" in field else [field]
    )


def _beside_a_file(parameter: Json) -> Json:
    """With no default or example, which the reference page would send along with a JSON body."""
    parameter.get("schema", {}).pop("default", None)
    return {key: value for key, value in parameter.items() if key != "example"} | {"required": False}


def _complete(document: Json) -> None:
    """Add the requests' schemas, the key, and the replies' examples, whose nulls FastAPI would drop."""
    _, requests = models_json_schema([(body, "validation") for body in _bodies], ref_template=_REFERENCE)
    schemas = document["components"]["schemas"] | requests["$defs"]
    for reply, example in EXAMPLES.items():
        if not issubclass(reply, Fields):
            schemas[reply.__name__]["examples"] = [example]
    key = {"type": "http", "scheme": "bearer", "description": "Needed if the server has API keys."}
    document["components"] = {"schemas": dict(sorted(schemas.items())), "securitySchemes": {"key": key}}
    document["security"] = [{}, {"key": []}]
