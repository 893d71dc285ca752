"""Warnings about a name's move from one model to another: what its callers would not expect."""

from qgp.store.record import Json, Record
from qgp.tables.notices import listed, shown
from qgp.tables.table import folded

TARGET, FEATURES, NOT_TAKEN = CODES = "name_changes_target", "name_changes_features", "name_not_taken"


def changes(name: str, holder: Record | None, target: str | None, features: list[Json]) -> list[Json]:
    """How a model with this target and these features differs, for callers, from the name's holder."""
    if holder is None or holder.error:
        return []
    warnings = []
    previous = f"{holder.id}, the previous model of the name {shown(name)}"
    if folded(target or "") != folded(holder.target or ""):
        message = f"This model predicts {shown(target)}, but {previous}, predicts {shown(holder.target)}."
        warnings.append({"code": TARGET, "message": message})
    if differences := _differences(holder.features, features):
        message = f"Unlike {previous}, this model {'; '.join(differences)}. Its callers may need to change."
        warnings.append({"code": FEATURES, "message": message})
    return warnings


def not_taken(name: str, holder: Record) -> Json:
    message = (
        f"The name {shown(name)} stays with {holder.id}, since a later request put it there. "
        "To use this model instead, point the name at it."
    )
    return {"code": NOT_TAKEN, "message": message}


def _differences(before: list[Json], after: list[Json]) -> list[str]:
    """Needing fewer columns is no difference, since a request by name may have extra ones."""
    # Requests match a column whatever its case and spaces, and may leave out an ignored one.
    sent = {folded(each["name"]): each["type"] for each in before if each["type"] != "ignored"}
    needed = {each["name"]: each["type"] for each in after if each["type"] != "ignored"}
    added = [name for name in needed if folded(name) not in sent]
    retyped = [name for name, kind in needed.items() if sent.get(folded(name), kind) != kind]
    old_order, new_order = ([folded(each["name"]) for each in features] for features in (before, after))

    differences = []
    if added:
        differences.append(f"needs {listed(added)}")
    if retyped:
        differences.append(f"reads {listed(retyped)} as another type")
    if old_order != new_order and sorted(old_order) == sorted(new_order):
        differences.append(f"takes rows by position in the order {listed([each['name'] for each in after])}")
    return differences
