"""Which recorded rows count. Batches are never changed, so this follows from them alone, in their order.

A batch holds the rows that were new or corrected in it, and refers to those that it repeated. It claims
both kinds, unless it was withdrawn. A row is live once it is claimed, until a row of its identity is.

A batch was compared only with its own book, since a name and an id part and meet as the name moves. So rows
with no identity are compared here with those of other books. Of two such twins the name's counts, since the
name takes that one along, and its next update must find the row learned.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from qgp.core.data import Bools, Floats, Ints
from qgp.models.description.identity import NO_IDENTITY, is_last
from qgp.models.updating.outcomes import SCORED, Marks, Scored
from qgp.models.updating.repeats import repeated_rows
from qgp.models.updating.tallies import TALLY_SIZE, Recent, Stint, tally_of

ROW_BITS = 32
"""A row's *origin* is its batch's serial, shifted by so many bits, plus its place in that batch."""

Reader = Callable[[Sequence[int]], Sequence[Scored]]
"""Gives all the scored rows of the batches with these serials."""


@dataclass(frozen=True)
class Entry:
    """A batch. `repeats` are origins. One that `is_purged` has lost its rows, but still knows a repeat."""

    serial: int
    model: str
    recorded_at: float
    marks: Marks
    repeats: Ints
    tally: Floats | None
    is_withdrawn: bool = False
    is_purged: bool = False
    book: str = ""


@dataclass(frozen=True)
class Comparison:
    """Of a file with a ledger: its rows to store, the origins of those it repeats, and the counts."""

    fresh: Ints
    repeats: Ints
    new: int
    replaced: int
    repeated: int


class Ledger:
    """A row's *place* is among all rows. Adding a batch takes time in proportion to that batch."""

    def __init__(self) -> None:
        self._identity, self._content, self._live = _Growing("<u8"), _Growing("<u8"), _Growing(bool)
        self._serial, self._edge, self._is_purged = _Growing(np.int64), _Growing(np.int64), _Growing(bool)
        self._recorded_at, self._tally = _Growing(float), _Growing((float, TALLY_SIZE))
        self._book, self._books = _Growing(np.int64), dict[str, int]()  # each batch's, and their numbers
        self._edge.extend([0])
        self._index = _Index()
        self._stints: list[tuple[int, str]] = []  # the batch at which each model took over
        self._stale: set[int] = set()  # batches whose tallies are not those of their live rows
        self._has_withdrawn = False
        self.standing: list[int] = []  # the serials of the batches that were neither withdrawn nor purged
        self.last = 0
        self.revised = 0  # the last batch that changed which rows of earlier ones are live

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return 50 * len(self._live.all) + 300 * len(self._serial.all)

    def add(self, entry: Entry, read: Reader | None = None) -> None:
        """`read` is needed where the batches are of several books."""
        batch, first, count = len(self._serial.all), len(self._live.all), len(entry.marks)
        self._identity.extend(entry.marks["identity"])
        self._content.extend(entry.marks["content"])
        self._live.extend(np.zeros(count, bool))
        self._serial.extend([entry.serial])
        self._edge.extend([first + count])
        self._is_purged.extend([entry.is_purged])
        self._recorded_at.extend([entry.recorded_at])
        self._book.extend([self._books.setdefault(entry.book, len(self._books))])
        self._tally.extend(np.zeros((1, TALLY_SIZE)))
        if not self._stints or self._stints[-1][1] != entry.model:
            self._stints.append((batch, entry.model))
        self.last, self._has_withdrawn = entry.serial, self._has_withdrawn or entry.is_withdrawn
        if entry.is_withdrawn:
            return
        if not entry.is_purged:
            self.standing.append(entry.serial)
        places = np.arange(first, first + count)
        if self._has_withdrawn:  # or else all that it repeats has been claimed
            repeated = self._places(entry.repeats)
            places = np.r_[repeated[~self._live.all[repeated]], places]
        twins = self._twins(places, read) if read and len(self._books) > 1 else np.full(len(places), -1)
        if entry.book == entry.model:
            self._claim(places[twins < 0], twins[:0])
        else:
            self._claim(places, twins[twins >= 0])
        if entry.tally is not None and not entry.is_purged and self._live.all[first:].all():
            self._tally.all[batch] = entry.tally
            self._stale.discard(batch)

    def compare(self, marks: Marks, y: Floats) -> Comparison:
        identity, content = marks["identity"], marks["content"]
        if not identity.any():
            edges = np.unique(self._edge.all)
            places = repeated_rows(content, y, self._content.all, self._live.all, edges, edges)
            fresh = np.flatnonzero(places < 0)
            return Comparison(fresh, self._origins(places[places >= 0]), len(fresh), 0, len(y) - len(fresh))
        last = np.flatnonzero(is_last(identity))
        places = self._index.find(identity[last])
        places[places < 0] = self._alike(content[last[places < 0]])
        is_known = places >= 0
        is_same = is_known.copy()
        is_same[is_known] = self._content.all[places[is_known]] == content[last[is_known]]
        copies = len(y) - len(np.unique(marks))  # within the file
        new, repeated = int((~is_known).sum()), int(is_same.sum()) + copies
        return Comparison(
            last[~is_same], self._origins(places[is_same]), new, len(y) - new - repeated, repeated
        )

    def serials_of(self, identity: Ints) -> Ints:
        """The batch that has the live row of each identity, or −1."""
        places = self._index.find(identity)
        places[places >= 0] = self._serial.all[self._batches(places[places >= 0])]
        return places

    def dead(self) -> Ints:
        """The origins of the rows that were replaced or withdrawn."""
        return self._origins(np.flatnonzero(~self._live.all))

    def live(self, after: int = 0) -> Iterator[tuple[int, float, Ints]]:
        """For each batch after this serial that has any: its serial, its time, and its live rows."""
        for batch in range(self._serial.all.searchsorted(after, "right"), len(self._serial.all)):
            if len(rows := np.flatnonzero(self._counts(batch))):
                yield int(self._serial.all[batch]), float(self._recorded_at.all[batch]), rows

    def rows(self, read: Reader) -> int:
        return int(self._tallies(read)[:, 0].sum())

    def recent(self, read: Reader, most: int | None) -> Recent:
        """The last `most` live rows. Open rows' scores do not add up, so with any of those it has all."""
        tallies, firsts = self._tallies(read), np.array([batch for batch, _ in self._stints], int)
        stints = [
            Stint(model, float(self._recorded_at.all[batch]), tally)
            for (batch, model), tally in zip(self._stints, np.add.reduceat(tallies, firsts), strict=True)
        ]
        counts = tallies[:, 0].astype(int)
        if most is None or most > int(counts.sum()) or any(stint.has_open_rows for stint in stints):
            most = int(counts.sum())
        wanted = np.minimum(counts, most - (counts.sum() - np.cumsum(counts)))
        batches = np.flatnonzero(wanted > 0)
        parts = [
            (rows if len(rows) == counts[batch] else rows[self._counts(batch)])[-wanted[batch] :]
            for batch, rows in zip(batches.tolist(), read(self._serial.all[batches].tolist()), strict=True)
        ]
        of_row = batches.repeat(wanted[batches])
        rows = np.frombuffer(b"".join(part.view(np.uint8).data for part in parts), SCORED)
        return Recent(rows, self._recorded_at.all[of_row], firsts.searchsorted(of_row, "right") - 1, stints)

    def _alike(self, content: Ints) -> Ints:
        """The live rows with these contents, or −1. They were recorded before rows had this kind of identity.

        An identity is among the contents, so none agree by chance. To spare new rows a search of all, there
        is one only if the first or the last of them is found.
        """
        index = _Index()
        if len(content) and (content[0] in self._content.all or content[-1] in self._content.all):
            index.add(self._content.all[self._live.all], np.flatnonzero(self._live.all))
        return index.find(content)

    def _twins(self, places: Ints, read: Reader) -> Ints:
        """For these rows of the last batch's book, the live ones of another that they repeat, or −1."""
        batches, content = self._batches(places), self._content.all[places]
        # Rows that were migrated without their cells have no content.
        is_asked = (
            (self._identity.all[places] == NO_IDENTITY) & (content != 0) & ~self._is_purged.all[batches]
        )
        twins = np.full(len(places), -1)
        if not is_asked.any():
            return twins
        places, batches, y = places[is_asked], batches[is_asked], np.empty(is_asked.sum())
        distinct = np.unique(batches)
        for batch, rows in zip(distinct, read(self._serial.all[distinct].tolist()), strict=True):
            y[batches == batch] = rows["y"][places[batches == batch] - self._edge.all[batch]]
        is_other = self._live.all & (self._book.all != self._book.all[-1]).repeat(np.diff(self._edge.all))
        edges = np.unique(self._edge.all)
        twins[is_asked] = repeated_rows(content[is_asked], y, self._content.all, is_other, edges, edges)
        return twins

    def _tallies(self, read: Reader) -> Floats:
        for batch in sorted(self._stale):
            counts = self._counts(batch)
            rows = read([int(self._serial.all[batch])])[0][counts] if counts.any() else np.empty(0, SCORED)
            self._tally.all[batch] = tally_of(rows)
            self._stale.discard(batch)
        return self._tally.all

    def _counts(self, batch: int) -> Bools:
        start, stop = self._edge.all[batch : batch + 2]
        return np.asarray(self._live.all[start:stop] & ~self._is_purged.all[batch])

    def _claim(self, places: Ints, twins: Ints) -> None:
        """These rows replace the `twins`, and any that have their identities."""
        places = places[is_last(self._identity.all[places])]
        identified = places[self._identity.all[places] != NO_IDENTITY]
        replaced = self._index.find(self._identity.all[identified])
        replaced = np.r_[replaced[replaced >= 0], twins]
        self._live.all[replaced], self._live.all[places] = False, True
        self._index.add(self._identity.all[identified], identified)
        changed = np.unique(self._batches(np.r_[replaced, places]))
        self._stale.update(changed.tolist())
        if (self._serial.all[changed] < self.last).any():
            self.revised = self.last

    def _batches(self, places: Ints) -> Ints:
        return self._edge.all.searchsorted(places, "right") - 1

    def _origins(self, places: Ints) -> Ints:
        batches = self._batches(places)
        return np.asarray((self._serial.all[batches] << ROW_BITS) + places - self._edge.all[batches])

    def _places(self, origins: Ints) -> Ints:
        """Of those whose batches are in this ledger."""
        serials, rows = np.divmod(origins, 1 << ROW_BITS)
        batches = self._serial.all.searchsorted(serials)
        return np.asarray((self._edge.all[batches] + rows)[self._serial.all[batches] == serials])


class _Growing:
    """An array, `all`, with room behind it."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self.all = self._room

    def extend(self, items: Any) -> None:
        start, stop = len(self.all), len(self.all) + len(items)
        if stop > len(self._room):
            self._room = np.empty((stop + start // 2, *self.all.shape[1:]), self.all.dtype)
            self._room[:start] = self.all
        self._room[start:stop] = items
        self.all = self._room[:stop]


class _Index:
    """The latest value of each key, in sorted runs. Each is under half as long as the one before."""

    def __init__(self) -> None:
        self._runs: list[tuple[Ints, Ints]] = []

    def add(self, keys: Ints, values: Ints) -> None:
        while self._runs and 2 * len(keys) >= len(self._runs[-1][0]):
            earlier = self._runs.pop()
            keys, values = np.r_[earlier[0], keys], np.r_[earlier[1], values]
        if len(keys):
            order = np.argsort(keys, kind="stable")
            self._runs.append((keys[order], values[order]))

    def find(self, keys: Ints) -> Ints:
        """−1 for a key that was never added."""
        found, order = np.full(len(keys), -1), np.argsort(keys)
        keys = keys[order]  # a search in order stays within the processor's cache
        for known, values in self._runs:
            places = known.searchsorted(keys, "right") - 1
            is_there = known[places] == keys
            found[order[is_there]] = values[places[is_there]]
        return found
