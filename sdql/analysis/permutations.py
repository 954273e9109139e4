"""VALIDATE PERMUTATIONS: how often the same search finds as much once the outcome is shuffled."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from sdql.analysis.results import Rows, by_goal
from sdql.analysis.searching import Mined, search_goals
from sdql.arrays import Floats
from sdql.goals.goal import settled
from sdql.methods.search import Finding
from sdql.planning.plan import Plan
from sdql.planning.validation import FEWEST_SHUFFLES, SHUFFLES_AT_ONCE, Shuffles
from sdql.threads import map_ahead
from sdql.workspace import Workspace

# A search of a smaller table is mostly Python, which threads slow down.
_CODES_WORTH_THREADS = 500_000


def _log_p_values(findings: Sequence[Finding]) -> Floats:
    rows = by_goal(findings, lambda goal, subgroups: {"log_p": goal.log_p_values(subgroups)})
    return settled(np.array(rows["log_p"], float))


def p_by_permutation(
    workspace: Workspace, plan: Plan, mined: Mined, shuffles: Shuffles, rows: Rows
) -> list[float]:
    """The share of searches, the real one included, whose best is at least as extreme."""
    search, best = mined.search, list[float]()
    quiet = replace(workspace, notes=[])
    shuffled = search.index.shuffler(plan.seed)

    def best_in(number: int) -> float | None:
        index = shuffled(number)
        goals = [goal.on(index) for goal in search.goals]
        found = search_goals(quiet, plan, goals, search.deadline)
        return None if found.search.timed_out else _log_p_values(found.findings).min(initial=0)

    is_large = search.index.n_rows * len(plan.attributes) >= _CODES_WORTH_THREADS
    n_threads = SHUFFLES_AT_ONCE if is_large and workspace.n_threads() > 1 else 0
    with closing(map_ahead(best_in, range(shuffles.count), n_threads)) as searches:
        for log_p in searches:
            if log_p is None:
                break
            best.append(log_p)
            workspace.report("searching shuffles", len(best) / shuffles.count)

    if len(best) < FEWEST_SHUFFLES:
        workspace.note("TIMEOUT left time for too few shuffles, so p_adjusted does not use them")
        return rows["p_adjusted"]
    cut_short = ", all that TIMEOUT left time for" * (len(best) < shuffles.count)
    workspace.note(
        f"p_adjusted is from {len(best):,} shuffles{cut_short}, "
        f"so it cannot be below {1 / (len(best) + 1):.2g}"
    )
    as_extreme = np.searchsorted(np.sort(best), _log_p_values(mined.findings), side="right")
    return list(np.maximum((1 + as_extreme) / (len(best) + 1), rows["p_value"]).tolist())
