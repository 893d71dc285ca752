"""Finding every cell that cannot be read, with readers that stop at the first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Ints
from qgp.tables.notices import Notice, about_rows, counted
from qgp.tables.table import CellError, Table, cells_of

_PARTS = 16  # into which cells are split when one of them is bad
_MOST_MISFITS = 20  # with more cells that only their column can judge, it is the column that is wrong
_CAUSES_IN_MESSAGE = 5


@dataclass(frozen=True)
class ColumnReader:
    """`read` takes any selection of the table's rows, and raises `CellError` for a bad cell of `name`.

    beside: the further columns that it reads along with that one.
    """

    table: Table
    name: str
    read: Callable[[Table], object]
    beside: tuple[str, ...] = ()

    def first_fault(self, rows: Ints) -> CellError | None:
        try:
            self.read(self.table.select(rows))
        except CellError as error:
            return error.with_traceback(None)
        return None


def good_rows(
    readers: list[ColumnReader], rows: int, carry_on: Callable[[], None]
) -> tuple[Bools, list[Notice]]:
    """The rows that all the readers take, and a warning about the others. `carry_on` may raise, to stop."""
    good, faults = np.ones(rows, bool), dict[int, tuple[ColumnReader, CellError]]()
    for reader in readers:
        for same, fault in _bad_values(reader, np.flatnonzero(good), carry_on):
            good[same] = False
            faults |= dict.fromkeys(same.tolist(), (reader, fault))
    if not faults:
        return good, []
    notice = about_rows("bad_rows", f"No answer for {counted(len(faults), 'row')} with a bad cell.", ~good)
    listed = [(row, *faults[row]) for row in notice["rows"]]
    notice["causes"] = [
        each.table.refusal(row, why.column or each.name, why.complaint).detail for row, each, why in listed
    ]
    notice["message"] = " ".join([notice["message"], *notice["causes"][:_CAUSES_IN_MESSAGE]])
    return good, [notice]


def _bad_values(
    reader: ColumnReader, rows: Ints, carry_on: Callable[[], None]
) -> Iterator[tuple[Ints, CellError]]:
    """For each bad value among these rows, the rows that have it and what is wrong with it."""
    if not len(rows) or not reader.first_fault(rows):
        return
    by_value: dict[str, list[int]] = {}
    columns = [cells_of(reader.table.select(rows).column(name)) for name in (reader.name, *reader.beside)]
    for row, *cells in zip(rows.tolist(), *columns, strict=True):
        by_value.setdefault(repr(cells), []).append(row)
    same_as = {same[0]: same for same in by_value.values()}
    for fault in _wrong_alone(reader, np.array(list(same_as)), carry_on):
        yield np.array(same_as.pop(fault.row)), fault

    # What is left can only be wrong beside other cells, as a decimal comma is among points.
    for misfits in range(_MOST_MISFITS + 1):
        left = np.sort([row for same in same_as.values() for row in same])
        if not len(left) or not (misfit := reader.first_fault(left)):
            return
        if misfits == _MOST_MISFITS:
            raise misfit
        yield np.array(same_as.pop(misfit.row)), misfit


def _wrong_alone(reader: ColumnReader, rows: Ints, carry_on: Callable[[], None]) -> Iterator[CellError]:
    """A read costs as much as its rows, and finds one fault. So many rows are split before any is dropped."""
    carry_on()
    while len(rows) and (suspect := reader.first_fault(rows)):
        if len(rows) > _PARTS:
            for part in np.array_split(rows, min(_PARTS, len(rows) // _PARTS + 1)):
                yield from _wrong_alone(reader, part, carry_on)
            return
        fault = reader.first_fault(np.array([suspect.row]))
        if fault and not fault.complaint.startswith("is ambiguous"):  # which the other cells may settle
            yield fault
        rows = rows[rows != suspect.row]
