"""Finding the row that names the columns, below a file's title, comments and export details."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import counted
from qgp.tables.parsing.numerals import is_number

Rows = Sequence[Sequence[str]]

_COMMENT = re.compile(r"#+( |$)")
_DETAIL_ROWS = 8  # that a block of export details may take
_MOST_LEVELS = 4  # of names above one another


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
    is_above = _is_wide_title(head[header:], filled[header:]) or _is_uneven_title(head[header:])
    return start + header + is_above


def header_below_titles(head: Rows) -> int | None:
    """The header of columns that blanks part, where a title has as many cells as it has words.

    So the table is followed up from its last row, for as long as one of its columns holds numbers.
    """
    places = [place for place, row in enumerate(head) if "".join(row).strip()]
    width = len(head[places[-1]]) if places else 0
    numeric = set(range(width))
    for place in reversed(places):
        row = head[place]
        numeric = {at for at in numeric if len(row) == width and (is_missing(row[at]) or is_number(row[at]))}
        if not numeric:
            is_data = [title == row or 2 * sum(map(is_number, title)) > len(title) for title in head[:place]]
            return place if place != places[-1] and _is_words(row) and not any(is_data) else None
    return None


def stacked_names(rows: Rows) -> tuple[list[str], int] | None:
    """The names of a header of several rows, and how many those are; None for an ordinary one.

    pandas writes a row for each level of names, such as a price and its ticker, and then a row with the
    first column's name alone. A level that is the same in every column says nothing, and is left out.
    """
    places = list(islice((at for at, row in enumerate(rows) if "".join(row).strip()), _MOST_LEVELS + 1))
    last = next((at for at in places[2:] if not "".join(rows[at][1:]).strip()), None)
    if last is None or not _is_words(rows[last]):
        return None
    below = [row[1:] for row in rows[last + 1 :]]
    levels = [[cell.strip() for cell in rows[at][1:]] for at in places if at < last]
    if not all(len(level) == len(levels[0]) and _heads_numbers([level, *below]) for level in levels):
        return None
    for at in range(1, len(levels[0])):
        if levels[-1][at]:  # a sheet merges the cells of an upper level's name
            for level in levels:
                level[at] = level[at] or level[at - 1]
    telling = [level for level in levels if len(set(level) - {""}) > 1] or levels[:1]
    return [rows[last][0], *map(" ".join, zip(*telling, strict=True))], last + 1


def is_comment(text: str) -> bool:
    """A # that stands alone starts a comment, unlike that of #12 or #id."""
    return bool(_COMMENT.match(text))


def no_header(number: int, word: str) -> InputError:
    """The error for an option `header` that points at nothing. `word` is "line" or "sheet row"."""
    return InputError(
        f"header is {number:,}, but {word} {number:,} is empty or past the end.", "invalid_file"
    )


def _below_comments(head: Rows) -> int:
    """Where the table may start. The last comment is its header, as in "# of rooms", unless one follows."""
    places = [place for place, row in enumerate(head) if "".join(row).strip()]

    def is_above(place: int) -> bool:
        row = head[place]
        return is_comment(row[0]) or (row[0].startswith("#") and len(row) < len(head[places[-1]]))

    comments = list(takewhile(is_above, places))
    # "#Exported by Tool, v1" looks like the header "#id,load", unless names and then numbers follow it.
    marked = list(takewhile(lambda place: head[place][0].startswith("#"), places))
    unmarked = [head[place] for place in places[len(marked) :]]
    if len(marked) > len(comments) and unmarked and all(unmarked[0]) and _heads_numbers(unmarked):
        comments = marked
    if not comments:
        return 0
    last, below = head[comments[-1]], [head[place] for place in places[len(comments) :]]
    if not below or not _is_words(below[0]):
        return comments[-1]
    is_header_below = len(last) != len(below[0]) or (all(below[0]) and _heads_numbers(below))
    return places[len(comments)] if is_header_below else comments[-1]


def _is_wide_title(rows: Rows, filled: Sequence[Sequence[int]]) -> bool:
    """Whether the first row leaves columns nameless that the second names, with numbers below those names."""
    if len(rows) < 3 or not _is_words(rows[1]) or not _has_number(rows[2]):
        return False
    return bool(set(filled[1][1:]) & set(filled[2]) - set(filled[0])) and len(filled[1]) >= len(filled[2])


def _is_uneven_title(rows: Rows) -> bool:
    """Whether the second row, unlike the first, is as long as those below, and names their numbers."""
    longest = max(map(len, rows[2:]), default=0)
    return bool(longest) and len(rows[0]) != len(rows[1]) == longest and _heads_numbers(rows[1:])


def _heads_numbers(rows: Rows) -> bool:
    """Whether the first row holds only words, one of them above a column of numbers."""
    if not _is_words(rows[0]):
        return False
    for place, name in enumerate(rows[0]):
        cells = [row[place].strip() for row in rows[1:] if place < len(row)]
        present = [cell for cell in cells if not is_missing(cell)]
        if name.strip() and present and all(map(is_number, present)):
            return True
    return False


def _is_words(row: Sequence[str]) -> bool:
    cells = filter(None, map(str.strip, row))
    return not any(is_missing(cell) or is_number(cell) for cell in cells)


def _has_number(row: Sequence[str]) -> bool:
    return any(is_number(cell.strip()) for cell in row)
