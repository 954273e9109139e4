"""Warns of columns that almost decide a survival outcome, and were likely known only after it."""

from __future__ import annotations

import numpy as np

from sdql.description import identifier
from sdql.errors import listing
from sdql.goals.survival import Survival
from sdql.index.outcomes import Tally
from sdql.language import syntax
from sdql.methods.search import Search
from sdql.workspace import Workspace

# The share of the variance, in the event flag or in the time's rank, that a column must explain.
_SUSPECT_SHARE = 0.5
_FEWEST_ROWS = 30
# A value whose rows all have the event is suspect if they are this many, and that is this unlikely.
_FEWEST_FATAL, _TOO_UNLIKELY = 20, 1e-12


def note_leaks(workspace: Workspace, search: Search, statement: syntax.Mine) -> None:
    goal, index = search.goals[0], search.index
    if not isinstance(goal, Survival) or index.n_rows < _FEWEST_ROWS:
        return
    counts = index.outcomes.counts
    _, time_of = np.unique(goal.times, return_inverse=True)
    per_time = np.bincount(time_of, counts)
    ranks = (np.cumsum(per_time) - per_time / 2)[time_of]
    weights = np.column_stack([goal.is_event, ranks, ~goal.is_event])
    weights[:, :2] -= np.average(weights[:, :2], axis=0, weights=counts)
    totals = (weights[:, :2] ** 2 * counts[:, np.newaxis]).sum(axis=0)

    sums = index.tally_cells(Tally(np.array([0, len(counts)]), weights), [()])[0, :, 0]
    sizes = sums[:, :1]
    between = np.add.reduceat(sums[:, 1:3] ** 2 / np.maximum(sizes, 1), index.offsets[:-1])
    n_cells = np.add.reduceat(sizes > 0, index.offsets[:-1], dtype=int)
    # Adjusted for the number of cells, since many small ones explain anything.
    with np.errstate(all="ignore"):
        unexplained = (1 - between / totals) * (index.n_rows - 1) / (index.n_rows - n_cells)
    decides = ((1 - unexplained > _SUSPECT_SHARE) & (n_cells < index.n_rows / 2)).any(axis=1)
    # A flag such as "died in hospital" explains little of the table, but all of its own rows.
    event_share = 1 - sums[0, 3] / index.n_rows
    is_fatal = (sums[:, 3] == 0) & (sums[:, 0] >= _FEWEST_FATAL)
    decides |= np.logical_or.reduceat(
        is_fatal & (event_share ** sums[:, 0] < _TOO_UNLIKELY), index.offsets[:-1]
    )

    suspects = [
        identifier(index.attributes[at].name)
        for at in np.flatnonzero(decides)
        if at not in search.fixed
    ]
    if suspects and not isinstance(statement.by, tuple):
        excluded = [*(name.span.text for name in statement.exclude), *suspects]
        workspace.note(
            f"{listing(suspects)} almost decide{'s' * (len(suspects) == 1)} the outcome; "
            f"if known only after follow-up began, write EXCLUDE {', '.join(excluded)}"
        )
