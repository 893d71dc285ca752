"""JSON bodies.

A JSON parser holds the interpreter's lock from start to end, so no thread can parse a large body
while other requests go on. A child process does, which runs this file and sends back arrays.
"""

import codecs
import gc
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import orjson

from qgp.errors import InputError, LimitError, QgpError
from qgp.tables import Limits, from_json, packed

_CHILD_BYTES = 8 * 2**20  # parsing less takes under a tenth of a second, and a child takes longer to start
_NO_MEMORY = "This server has too little memory for so much JSON. Send the table as CSV or Parquet."


def parse(body: bytes | Path, limits: Limits) -> dict[str, Any]:
    """The body's fields, with `x` read as a `Table`."""
    if isinstance(body, bytes):
        return _parse_here(body, limits)
    if body.stat().st_size < _CHILD_BYTES:
        return _parse_here(body.read_bytes(), limits)
    return _parse_in_child(body, limits)


def _parse_here(body: bytes, limits: Limits) -> dict[str, Any]:
    try:
        document = orjson.loads(body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        if error.msg.startswith("Not enough memory"):  # orjson has no other error for this
            raise LimitError(_NO_MEMORY, "out_of_memory") from None
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        advice = " JSON has no NaN or Infinity: write null for a missing value." * (
            "NaN" in near or "Infinity" in near
        )
        raise InputError(
            f"The body is not valid JSON: {error}, near {near!r}.{advice}", "invalid_json"
        ) from None
    if not isinstance(document, dict):
        raise InputError('The body must be a JSON object of fields, such as {"x": [...]}.')
    if "x" in document:
        document["x"] = from_json(document["x"], limits)
    return document


def _parse_in_child(path: Path, limits: Limits) -> dict[str, Any]:
    # Run by its path, this file does not import the web framework with its package.
    child = subprocess.run(
        [sys.executable, "-P", __file__], input=pickle.dumps((path, limits)), capture_output=True, check=False
    )
    if child.returncode < 0 or b"MemoryError" in child.stderr:
        raise LimitError(_NO_MEMORY, "out_of_memory")
    if child.returncode:
        raise RuntimeError(child.stderr.decode(errors="replace"))
    outcome: dict[str, Any] | QgpError = pickle.loads(child.stdout)
    if isinstance(outcome, QgpError):
        raise outcome
    return outcome


def _child() -> None:
    gc.disable()  # it would walk millions of new rows again and again, and find no garbage
    path, limits = pickle.load(sys.stdin.buffer)
    outcome: dict[str, Any] | QgpError
    try:
        outcome = _parse_here(path.read_bytes(), limits)
        if "x" in outcome:
            outcome["x"] = packed(outcome["x"])
    except QgpError as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


if __name__ == "__main__":
    _child()
