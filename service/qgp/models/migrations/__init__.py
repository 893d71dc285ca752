"""Migrations of the stored format. Each is a function from one version's plain dict to the next one's.

A migration describes a released format, so it uses nothing of the current code that could change. The one
exception is a part that the core has dropped, and that is defined here so that it still answers.
"""

from collections.abc import Callable

from qgp.core.state import State
from qgp.models.migrations import from_format_1, from_format_2

MIGRATIONS: dict[int, Callable[[State], State]] = {1: from_format_1.migrate, 2: from_format_2.migrate}
"""By the version that each reads."""
