"""From a JSON object and a query string to checked fields, with errors in plain words."""

import difflib
import reprlib
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError
from starlette.requests import Request

from qgp.api.schemas.fields import Fields, FileFields, WaitFields
from qgp.errors import InputError
from qgp.tables.parsing.numerals import bare_number

F = TypeVar("F", bound=Fields)
Query = dict[str, list[str]]

_SHOWN = 5  # faults in one message
_UNREAD = {"float_parsing": "a number", "int_parsing": "a whole number"}
_REPR = reprlib.Repr()
_REPR.maxstring = 80


@cache
def names(schema: type[Fields]) -> frozenset[str]:
    return frozenset(schema.model_fields)


@cache
def _types(schema: type[Fields]) -> dict[str, set[str]]:
    """The JSON types that each field takes."""

    def types(field: dict[str, Any]) -> set[str]:
        found = {"object"} if "$ref" in field else {str(field.get("type"))}
        return found.union(*map(types, field.get("anyOf", ())))

    return {name: types(field) for name, field in schema.model_json_schema()["properties"].items()}


def query_of(request: Request, known: Collection[str]) -> Query:
    """The values of each key of the query string, all of which must be known."""
    query: Query = {}
    if request.scope["query_string"]:
        for key, value in request.query_params.multi_items():
            query.setdefault(key, []).append(value)
        _refuse_unknown(query, known, "query parameter")
    return query


def read_query(request: Request, schema: type[F]) -> F:
    """The fields of a route that takes no body."""
    return validate(schema, {}, query_of(request, names(schema)))


def validate(schema: type[F], document: dict[str, Any], query: Query) -> F:
    """The schema's fields, each from the JSON document or from the query string."""
    _refuse_unknown(document, names(schema), "field")
    texts = {key: _from_texts(schema, key, values) for key, values in query.items() if key in names(schema)}
    if twice := texts.keys() & document.keys():
        raise InputError(f"{min(twice)!r} is in both the body and the query string. Give it once.")
    try:
        if texts:
            # Text converts to numbers in a query string only. In JSON, "0.5" or true is a mistake.
            converted = schema.model_validate(document | texts)
            if not document.keys() - {"x"}:
                return converted
            document = document | {key: getattr(converted, key) for key in texts}
        return schema.model_validate(document, strict=True)
    except ValidationError as error:
        raise InputError(" ".join(map(_explain, error.errors()[:_SHOWN]))) from None


def _from_texts(schema: type[Fields], key: str, values: list[str]) -> Any:
    types = _types(schema)[key]
    if "array" in types and (len(values) > 1 or "string" not in types):
        return values
    if len(values) > 1:
        raise InputError(f"{key!r} takes one value, but the query string gives {len(values)}.")
    if "number" in types and "," in values[0] and (number := bare_number(values[0].strip())) is not None:
        return number  # a decimal comma, where it can be nothing else
    if "object" not in types:
        return values[0]
    try:
        return orjson.loads(values[0])
    except orjson.JSONDecodeError as error:
        raise InputError(f"{key!r} must be written as a JSON object: {error}.") from None


def _refuse_unknown(given: Iterable[str], known: Collection[str], kind: str) -> None:
    for key in given:
        if key in known:
            continue
        if kind == "field" and key in names(WaitFields) | names(FileFields):
            hint = "Where it applies, it goes in the query string."
        elif close := difflib.get_close_matches(key[:100].lower(), known, 1):
            hint = f"Did you mean {close[0]!r}?"
        else:
            hint = f"This route takes {', '.join(sorted(known)) or 'none'}."
        raise InputError(f"Unknown {kind} {_REPR.repr(key)}. {hint}", "unknown_field")


def _explain(error: Mapping[str, Any]) -> str:
    first, *rest = error["loc"] or ("body",)
    # An item of a list is known by its value, which the message shows.
    place = ".".join(str(part) for part in (first, *rest) if not isinstance(part, int))
    if error["type"] == "missing":
        return f"{place!r} is required."
    value = error["input"]
    if error["type"] not in _UNREAD:
        return f"{place}: {error['msg'].removeprefix('Value error, ')}; got {_REPR.repr(value)}."
    message = f"{place}: {_REPR.repr(value)} is not {_UNREAD[error['type']]}."
    if error["type"] == "float_parsing" and "," in value:
        as_list = f" For a list, repeat the key: {first}=0.1&{first}=0.9."
        message += as_list if rest else " Write it with a decimal point, and nothing between thousands."
    return message
