"""Media types: what a body holds, and what the caller wants back."""

import re
from functools import lru_cache
from typing import Literal

from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header, parse_options_header

from qgp.api.problems import MediaTypeError
from qgp.tables import FileFormat

BodyFormat = FileFormat | Literal["json"]

FILE_TYPES: dict[str, FileFormat] = {
    "text/csv": "csv",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
}
_FORMATS: dict[str, BodyFormat | None] = {
    "application/json": "json",
    **FILE_TYPES,
    "application/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/x-parquet": "parquet",
    # What tools send when they do not know: curl says form, and Windows calls any CSV file Excel's.
    "": None,
    "application/x-www-form-urlencoded": None,
    "application/octet-stream": None,
    "application/vnd.ms-excel": None,
}
_HOW = "curl --data-binary @table.csv -H 'Content-Type: text/csv'"
LINE_ENDS = f"If it was sent with `curl -d`, which removes a file's line ends, use {_HOW}"
COMPRESSED = "Compressed bodies are not read. Unpack the file first, or send Parquet."


@lru_cache(maxsize=64)
def declared_format(content_type: str) -> tuple[BodyFormat | None, str | None]:
    """The format that the header names, or None if only the body can tell; and its charset."""
    media_type, parameters = parse_options_header(content_type.lower())
    if media_type.startswith("multipart/"):
        raise MediaTypeError(
            f"Forms are not read. Send the file itself as the body, with fields in the query string: {_HOW}"
        )
    if media_type not in _FORMATS:
        known = ", ".join(["application/json", *FILE_TYPES])
        raise MediaTypeError(f"The Content-Type {media_type[:100]!r} is not read. Send one of {known}.")
    return _FORMATS[media_type], parameters.get("charset")


def format_of(head: bytes) -> BodyFormat:
    """The format of a body that came with no useful Content-Type, from its first bytes."""
    if head.startswith(b"\x1f\x8b"):
        raise MediaTypeError(COMPRESSED)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise MediaTypeError("This is an old xls workbook, or has a password. Save it as plain xlsx or CSV.")
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(b"PK\x03\x04"):
        return "xlsx"
    return "json" if re.match(rb'(\xef\xbb\xbf)?\s*(\{|\[\s*[-\d"{\[])', head) else "csv"


def is_one_line(text: bytes) -> bool:
    return b"\n" not in text and b"\r" not in text


@lru_cache(maxsize=64)
def wants_csv(accept: str) -> bool:
    """Whether the Accept header ranks CSV above JSON."""
    # A parameter, such as a charset, does not choose between the two.
    ranges = [(parse_options_header(kind)[0], rank) for kind, rank in parse_accept_header(accept)]
    return MIMEAccept(ranges).best_match(["application/json", "text/csv"]) == "text/csv"
