"""From files and JSON to typed columns, and from those to the matrix that a method takes."""

from qgp.tables.files import FileFormat, FileOptions
from qgp.tables.frames import is_frame
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice
from qgp.tables.parsing.cells import packed
from qgp.tables.reading import read_file
from qgp.tables.schema.features import Feature
from qgp.tables.schema.previews import preview
from qgp.tables.shapes import from_json, from_python
from qgp.tables.table import Table
from qgp.tables.watch import UploadWatch

__all__ = [
    "Feature",
    "FileFormat",
    "FileOptions",
    "Limits",
    "Notice",
    "Table",
    "UploadWatch",
    "from_json",
    "from_python",
    "is_frame",
    "packed",
    "preview",
    "read_file",
]
