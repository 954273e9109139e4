"""Which of a round's candidates tells the story most plainly, and which rows are worth listing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from sdql.goals.multiplicity import SearchSpace
from sdql.index.index import Index, Subgroup
from sdql.methods.diverse.judge import Judge
from sdql.methods.search import Finding

_SAME_ROWS = 0.9  # Of the rows in either subgroup, the share in both.


def choose(judge: Judge, candidates: Sequence[Finding]) -> Finding | None:
    """The best that passes, unless a shorter one says it better."""
    winner = judge.first_to_pass(candidates)
    while winner and _is_too_long(judge, winner):
        shorter = [each for each in candidates if len(each.subgroup) < len(winner.subgroup)]
        if not (plainer := judge.first_to_pass(shorter)):
            break
        winner = plainer
    return winner


def _is_too_long(judge: Judge, finding: Finding) -> bool:
    subgroup = finding.subgroup
    return len(subgroup) > judge.search.min_length and any(
        _keeps_out_another(judge, finding, rest, (selector,)) or _is_stronger(judge, finding, rest)
        for selector, rest in judge.without_each(subgroup).items()
    )


def _is_stronger(judge: Judge, finding: Finding, rest: Subgroup) -> bool:
    """Merit only approximates `p_adjusted`. For the first row, the exact test has the last word."""
    if judge.earlier or judge.search.having or not judge.ranked(finding.goal, [rest]):
        return False
    own, other = judge.search.space.log_p_adjusted(finding.goal, [finding.subgroup, rest])
    return bool(other < own)


def _keeps_out_another(judge: Judge, finding: Finding, rest: Subgroup, single: Subgroup) -> bool:
    """Whether one condition only keeps out a separate subgroup, which does better as a row.

    If the old are at risk, and so are smokers, the strongest contrast is often the young who don't
    smoke. But the old, and then the smokers, have more merit together.
    """
    if judge.direction != "both" or not _is_separate_minority(judge.search.index, single, rest):
        return False
    [first] = judge.merits(finding.goal, [rest])
    with (later := judge.on(judge.search)).given([*judge.earlier, rest]):
        [second] = later.merits(finding.goal, [single])
    return bool(min(first, second) > -math.log(judge.alpha) and first + second > finding.quality)


def _is_separate_minority(index: Index, single: Subgroup, rest: Subgroup) -> bool:
    """Whether the rows kept out are a minority, mostly apart from the smaller side of `rest`."""
    n_kept, n_rest, n_both = index.sizes([single, rest, single + rest]).tolist()
    n_out, n_shared = index.n_rows - n_kept, n_rest - n_both
    if 2 * n_rest > index.n_rows:
        n_rest, n_shared = index.n_rows - n_rest, n_out - n_shared
    return bool(n_out < n_kept and 2 * n_shared < min(n_out, n_rest))


def is_variation(finding: Finding, earlier: Finding, space: SearchSpace) -> bool:
    """Whether it is nearly a copy or a mirror image, or leans the same way with no new condition.

    A condition is not new if it shares a value with one of the earlier row's. Otherwise a steady
    slope would fill the list with one threshold after another. A narrower form of the earlier row
    has new conditions, and is a variation unless its evidence is twice its price.
    """
    goal, pair = finding.goal, [finding.subgroup, earlier.subgroup]
    size, other_size, n_shared = goal.index.sizes([*pair, pair[0] + pair[1]]).tolist()
    is_alike = goal.statistics(pair)["excess"].prod() > 0
    if not is_alike:
        other_size, n_shared = goal.index.n_rows - other_size, size - n_shared
    if n_shared >= _SAME_ROWS * (size + other_size - n_shared):
        return True
    own, known = (dict(map(goal.index.cells, subgroup)) for subgroup in pair)
    shared = {column for column in own if own[column] & known.get(column, frozenset())}
    is_minor = finding.quality < space.log_factors(goal.index, pair)[0]
    return is_alike and (shared == own.keys() or (shared == known.keys() and is_minor))


def with_falling_quality(findings: Sequence[Finding]) -> list[Finding]:
    """A row's merit rests on the rows above it, so it counts for no more than the least of them."""
    qualities = accumulate((finding.quality for finding in findings), min)
    return [replace(each, quality=q) for each, q in zip(findings, qualities, strict=True)]


def merged(lists: Sequence[Sequence[Finding]], limit: int) -> list[Finding]:
    """The best of several classes' lists, less any that is the mirror image of a better one."""
    pairs = [pair for each in lists for pair in zip(with_falling_quality(each), each, strict=True)]
    rows: list[Finding] = []
    for _, finding in sorted(pairs, key=lambda pair: -pair[0].quality):
        if len(rows) < limit and not any(_are_mirrored(finding, row) for row in rows):
            rows.append(finding)
    return rows


def _are_mirrored(first: Finding, second: Finding) -> bool:
    index = first.goal.index
    one, other, both = index.sizes(
        [first.subgroup, second.subgroup, first.subgroup + second.subgroup]
    )
    return bool(one + other == index.n_rows and not both)
