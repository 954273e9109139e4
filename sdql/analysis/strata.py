"""Says how much of the table ADJUST FOR leaves to compare."""

from __future__ import annotations

import numpy as np

from sdql.errors import counted
from sdql.goals.effect import Effect
from sdql.goals.goal import Goal, ScoredGoal
from sdql.workspace import Workspace


def note_strata(workspace: Workspace, goal: Goal) -> None:
    """A stratum informs the test only if its rows differ in their scores, or in their arms."""
    if not goal.is_stratified:
        return
    assert isinstance(goal, ScoredGoal | Effect)
    outcomes = goal.index.outcomes
    values = goal.scores if isinstance(goal, ScoredGoal) else goal.is_treated
    starts = outcomes.stratum_breaks[:-1]
    highest, lowest = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    n_informing = int(outcomes.stratum_sizes[highest > lowest].sum())
    workspace.note(
        f"ADJUST FOR makes {len(starts):,} strata, and {n_informing / goal.index.n_rows:.0%} of "
        f"the {counted(goal.index.n_rows, 'row')} are in one that informs the test"
    )
