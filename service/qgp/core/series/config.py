"""The series learner's numbers stand beside the code that uses them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SeriesConfig:
    """`AutoConfig` still names it."""
