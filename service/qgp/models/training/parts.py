"""The columns that a training request's fields name. No column may play two parts."""

from collections.abc import Sequence

from qgp.errors import InputError
from qgp.tables.notices import shown
from qgp.tables.table import Table


class Parts:
    """`fields` has each column that is taken, as the table spells it, with the field that named it."""

    def __init__(self, table: Table, taken: dict[str, str]) -> None:
        self._table, self.fields = table, dict(taken)

    def claim(self, field: str, asked: str | Sequence[str] | None) -> tuple[str, ...]:
        listed = [asked] if isinstance(asked, str) else () if asked is None else asked
        names = tuple(self._table.find(name, f"{field} column") for name in listed)
        for name in names:
            if self.fields.get(name) == field:
                raise InputError(f"{field} names the column {shown(name)} twice.")
            if name in self.fields:
                raise InputError(
                    f"Column {shown(name)} cannot be named in both {self.fields[name]} and {field}."
                )
            self.fields[name] = field
        return names

    def claim_one(self, field: str, asked: str | None) -> str | None:
        return None if asked is None else self.claim(field, [asked])[0]
