"""Finding the row that names the columns, below a file's title, comments and export details."""

from collections.abc import Sequence

from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import counted
from qgp.tables.numerals import bare_number, is_number

Rows = Sequence[Sequence[str]]

_DETAIL_ROWS = 8  # that a block of export details may take


def find_header(head: Rows) -> int:
    """The index of the header among a file's first rows. A title fills far fewer cells than a table."""
    start = _below_comments(head)
    head = head[start:]
    filled = [[place for place, cell in enumerate(row) if cell.strip()] for row in head]
    if not any(filled):
        raise InputError(f"The file has no table in its first {counted(len(head), 'row')}.", "invalid_file")
    columns = sorted(set().union(*filled))
    width = max(map(len, filled))
    is_title = [2 * len(places) < width or (width > 1 and places == columns[:1]) for places in filled]
    header = is_title.index(False)
    # Export details, such as "Author, me", are as wide as a narrow table, but an empty row follows them.
    for row in range(header + 1, min(header + _DETAIL_ROWS, len(head) - 2)):
        if (
            not filled[row]
            and not is_title[row + 1]
            and _is_words(head[row + 1])
            and not _is_words(head[row + 2])
        ):
            is_new = len(filled[row + 1]) >= len(filled[header]) and head[row + 1] != head[header]
            return start + (row + 1 if is_new else header)
    return start + header + _is_wide_title(head[header:], filled[header:])


def is_comment(text: str) -> bool:
    return text.startswith("#")


def no_header(number: int, word: str) -> InputError:
    """The error for an option `header` that points at nothing. `word` is "line" or "sheet row"."""
    return InputError(
        f"header is {number:,}, but {word} {number:,} is empty or past the end.", "invalid_file"
    )


def _below_comments(head: Rows) -> int:
    """Where the table may start. The last row with a # is its header if data follows: "# of rooms"."""
    comments, first = [], len(head)
    for place, row in enumerate(head):
        if row and is_comment(row[0]):
            comments.append(place)
        elif "".join(row).strip():
            first = place
            break
    if not comments:
        return 0
    last = head[comments[-1]]
    if first == len(head) or not _is_words(head[first]):
        return comments[-1]
    is_like_a_header = len(last) == len(head[first]) and all(last) and all(map(_is_words, head[first:]))
    return comments[-1] if is_like_a_header else first


def _is_wide_title(rows: Rows, filled: Sequence[Sequence[int]]) -> bool:
    """Whether the first row leaves columns nameless that the second names, with numbers below those names."""
    if len(rows) < 3 or not _is_words(rows[1]) or not any(is_number(cell.strip()) for cell in rows[2]):
        return False
    return bool(set(filled[1][1:]) & set(filled[2]) - set(filled[0])) and len(filled[1]) >= len(filled[2])


def _is_words(row: Sequence[str]) -> bool:
    cells = filter(None, map(str.strip, row))
    return not any(is_missing(cell) or bare_number(cell) is not None for cell in cells)
