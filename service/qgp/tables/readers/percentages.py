"""What tells a workbook's percentages from its other numbers: the cells' styles, which the reader drops."""

import re
from collections.abc import Callable
from xml.parsers import expat
from zipfile import ZipFile

_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # within these, a % is shown but scales nothing


def percent_styles(archive: ZipFile) -> set[str]:
    """The numbers of the styles that show 0.25 as 25%."""
    formats, styles, section = set(_BUILT_IN), list[bool](), ""

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal section
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            if "%" in _LITERAL.sub("", attributes.get("formatCode", "")[:255]):  # the most that Excel takes
                formats.add(attributes.get("numFmtId", ""))
        elif (section, tag) == ("cellXfs", "xf"):
            styles.append(attributes.get("numFmtId") in formats)

    _scan(archive, "xl/styles.xml", start)
    return {str(number) for number, is_percent in enumerate(styles) if is_percent}


def sheet_parts(archive: ZipFile) -> dict[str, str]:
    """The file in the archive that holds each sheet, by the sheet's name."""
    targets, parts = dict[str, str](), dict[str, str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "Relationship":
            target = attributes.get("Target", "").removeprefix("/").removeprefix("xl/")
            targets[attributes.get("Id", "")] = f"xl/{target}"
        elif tag == "sheet":
            link = next((value for key, value in attributes.items() if key.endswith(":id")), "")
            parts[attributes.get("name", "")] = targets.get(link, "")

    _scan(archive, "xl/_rels/workbook.xml.rels", start)
    _scan(archive, "xl/workbook.xml", start)
    return parts


def _scan(archive: ZipFile, name: str, start: Callable[[str, dict[str, str]], None]) -> None:
    for part in archive.infolist():
        if part.filename.lower() == name:
            parser = expat.ParserCreate()
            parser.StartElementHandler = lambda tag, attributes: start(tag.rpartition(":")[2], attributes)
            with archive.open(part) as xml:
                parser.ParseFile(xml)
