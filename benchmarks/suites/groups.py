"""Tables with several rows per subject. They are tested on subjects that training lacks."""

import pandas as pd

from benchmarks.suites.entry import Design, Entry, packaged

# 30 of the 65, which keeps the table small enough for all five folds.
_SCHOOLS = "3 5 8 11 12 15 19 23 27 28 29 30 31 32 34 35 36 41 42 43 44 46 47 53 55 56 59 63 64 65"


def _grouped(source: str, target: str, group: str, features: str, only: str | None = None) -> Entry:
    def read() -> pd.DataFrame:
        frame = packaged(source)[[group, *features.split(), target]]
        ids = frame[group].astype(int).astype(str)
        named = frame.assign(**{group: "g" + ids})
        return named if only is None else named[ids.isin(only.split())]

    return Entry(read, target, Design(group=group))


TABLES = {
    "pigs": _grouped("geepack::dietox", "Weight", "Pig", "Evit Cu Start Time"),
    "sleep": _grouped("lme4::sleepstudy", "Reaction", "Subject", "Days"),
    "exams": _grouped(
        "mlmRev::Exam", "normexam", "school", "schgend schavg vr intake standLRT sex type", _SCHOOLS
    ),
    "liver": _grouped("survival::pbcseq", "albumin", "id", "trt age sex day edema bili stage"),
    "drug": _grouped("nlme::Remifentanil", "conc", "Subject", "Time Rate Age Sex Ht Wt"),
}
