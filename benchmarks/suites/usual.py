"""The tables that were in view while `auto` was designed. They are split at random."""

import pandas as pd

from benchmarks.suites.entry import Entry, packaged
from qgp import examples

ONLY_IN_A_FOLDER = ("yacht", "energy", "wine", "kin8nm", "power", "california", "protein")


def _bundled(name: str, target: str) -> Entry:
    return Entry(lambda: pd.read_csv(examples.path(name)), target)


def _packaged(source: str, target: str, dropped: str = "") -> Entry:
    """dropped: ids, and what gives the target away."""
    return Entry(lambda: packaged(source).drop(columns=dropped.split()), target)


TABLES = {
    "motorcycle": _bundled("motorcycle", "accel"),
    "bmd": _bundled("bmd", "spnbmd"),
    "antigen": _bundled("antigen", "lpsa"),
    "engel": _packaged("quantreg::engel", "foodexp"),
    "gagurine": _packaged("MASS::GAGurine", "GAG"),
    "geyser": _packaged("MASS::geyser", "duration"),
    "concrete": _packaged("modeldata::concrete", "compressive_strength"),
    "saratoga": _packaged("mosaicData::SaratogaHouses", "price"),
    "wage": _packaged("ISLR::Wage", "wage", "region logwage"),
    "medexp": _packaged("Ecdat::MedExp", "med"),
    "deliveries": _packaged("modeldata::deliveries", "time_to_delivery"),
    "cps1988": _packaged("AER::CPS1988", "wage"),
    "diamonds": _packaged("ggplot2::diamonds", "price"),
    "flights": _packaged(
        "nycflights13::flights",
        "arr_delay",
        "year dep_time arr_time sched_arr_time flight tailnum dest air_time hour minute time_hour",
    ),
}
