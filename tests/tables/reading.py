"""Short ways to read a column or a file."""

import pytest

from qgp.errors import InputError
from qgp.tables import FileOptions, Limits, from_json, read_file
from qgp.tables.schema.inference import infer


def inferred(cells, categorical=False):
    return infer(from_json({"v": cells}), "v", categorical)


def table_of(folder, content, format="csv", limits=None, **options):
    path = folder / "upload"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_file(path, format, FileOptions(**options), limits or Limits())


def refused(*parts):
    """Expect an `InputError` whose message holds each of these parts."""
    return pytest.raises(InputError, check=lambda error: all(part in error.detail for part in parts))


def codes(warnings):
    return [warning["code"] for warning in warnings]
