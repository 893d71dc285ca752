"""The default method: prepare the table, fit the learners, stack their held-out quantiles, calibrate.

That is done for each kind of row that the model will meet: rows like the training rows, and perhaps rows
of new groups, or later rows.
"""

from dataclasses import replace

import numpy as np

from qgp.core.choices import open_memory
from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Ints, Progress, span
from qgp.core.fit import Fit
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto.groups import fit_new_groups
from qgp.core.methods.auto.later import later_routes, plan_forward, scored_by_horizon
from qgp.core.methods.auto.model import AutoModel, Route
from qgp.core.methods.auto.reports import describe, held_out, relevance
from qgp.core.methods.auto.routes import NewGroup, NewSubject
from qgp.core.methods.auto.training import Training
from qgp.core.numerics.arrays import quantised
from qgp.core.numerics.parallel import own_threads
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.outliers import truncated
from qgp.core.preprocessing.repeats import originals, row_keys, shuffled_originals
from qgp.core.validation import LeaveOneOut

DEFAULTS = AutoConfig()


@own_threads()
def fit(data: Dataset, rng: np.random.Generator, progress: Progress, config: AutoConfig = DEFAULTS) -> Fit:
    progress(0, "encoding")
    data, kept, copies = _distinct_shuffled(data, rng, config)
    roles = data.roles
    memory = open_memory("auto")
    dependence = memory.once(
        "dependence", lambda: find_dependence(data, config) if roles.time is None else Dependence()
    )
    kind = _new_groups_kind(data, dependence)
    forward = None if roles.time is None else plan_forward(data, rng, config)

    halfway = 0.55 if kind else 0.97
    training = Training(data, LeaveOneOut(len(data.y), config.held_out_rows), forward, rng, config)
    usual, *ahead = training.run(span(progress, 0.02, halfway))
    main, scores = usual, held_out(usual, data, kept)
    routes, others = [], {}
    if ahead:
        main, routes = ahead[0], later_routes(ahead[0], data)
        scores = scored_by_horizon(held_out(main, data, kept), main, data, config)
    elif kind:
        new, of_new = fit_new_groups(data, kind.groups(data.x), rng, config, span(progress, halfway, 0.97))
        of_new, routes = replace(of_new, rows=kept[of_new.rows]), [Route(kind, new.conditional)]
        if roles.group is None:
            others = {"new_groups": of_new}
        else:
            main, scores, others = new, of_new, {"known_groups": scores}

    progress(0.97, "diagnostics")
    model = AutoModel(usual.conditional, fit_lookup(data, copies, config), tuple(routes))
    moves = memory.once("relevance", lambda: relevance(usual.conditional, data.x))
    return Fit(model, scores, moves, describe(main.conditional), others, dependence)


def _distinct_shuffled(
    data: Dataset, rng: np.random.Generator, config: AutoConfig
) -> tuple[Dataset, Ints, Ints]:
    """Each row once, with its copies' weight; its place in `data`; and how many times it came."""
    original = originals(data.x, data.y)
    weight = np.maximum(np.bincount(original, data.weight, len(original)), config.least_weight)
    kept = shuffled_originals(data, original, rng)
    return (
        replace(data.take(kept), weight=truncated(quantised(weight[kept], bits=40))),
        kept,
        np.bincount(original)[kept],
    )


def _new_groups_kind(data: Dataset, dependence: Dependence) -> NewGroup | NewSubject | None:
    """How to tell the rows of new groups, if they need a fit of their own."""
    if data.roles.time is not None:
        return None
    if data.roles.group is not None:
        return NewGroup(data.roles)
    if not dependence.subject:
        return None
    columns = np.array(dependence.subject)
    return NewSubject(columns, np.unique(row_keys(data.x[:, columns])))
