"""VALIDATE: the rows to test on, or the shuffles to make."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

from sdql.description import quote
from sdql.errors import Error, Span, counted
from sdql.goals.kinds import Kind
from sdql.language import syntax
from sdql.language.tokens import tokenize
from sdql.planning.bins import whole_number
from sdql.planning.context import Context
from sdql.planning.study import Study
from sdql.planning.table import Table, plan_table
from sdql.workspace import SCRATCH_PREFIX, Workspace

# With fewer shuffles, no p_adjusted could reach 0.05.
FEWEST_SHUFFLES, MOST_SHUFFLES = 19, 100_000
# Each holds a copy of the index. Its kernels use every thread, so more would add little.
SHUFFLES_AT_ONCE = 2


@dataclass(frozen=True)
class Shuffles:
    count: int


@dataclass(frozen=True)
class OnOtherRows:
    table: Table
    is_held_out: bool
    span: Span


@dataclass(frozen=True)
class Split:
    share: Fraction
    seed: int
    span: Span

    def of(self, workspace: Workspace, study: Study) -> tuple[Table, OnOtherRows]:
        """The training rows and the test rows. Events, classes and arms keep their shares.

        Rows are taken in the order of a hash of their contents. Rows that tie are alike.
        """
        table, flag = study.table, f"{SCRATCH_PREFIX}is_test"
        groups = [sql for sql in study.goal.outcome if sql.endswith("::UTINYINT")]
        contents = ", ".join(map(quote, sorted(table.types)))
        order = ", ".join([*groups, f"hash(hash({contents})::VARCHAR || '/{self.seed}')"])
        parts, whole = self.share.as_integer_ratio()
        is_test = f"row_number() OVER () * {parts} % {whole} < {parts}"
        ordered = f"(FROM {table.sql} ORDER BY {order})"  # In OVER, this takes twice as long.
        stored = workspace.store(f"SELECT *, {is_test} AS {flag} FROM {ordered}")

        n_test = int(study.goal.n_rows * self.share)
        if not n_test:
            message = f"{counted(study.goal.n_rows, 'row')} leave none to hold out"
            raise Error(message, self.span, "hold out a larger share")
        workspace.note(
            f"mined {counted(study.goal.n_rows - n_test, 'row')}, and tested on {n_test:,}"
        )
        training, test = (
            replace(table, sql=f"(SELECT * EXCLUDE ({flag}) FROM {stored} WHERE {condition})")
            for condition in (f"NOT {flag}", flag)
        )
        return training, OnOtherRows(test, True, self.span)


def validation_columns(kind: Kind) -> dict[str, type]:
    figures = {f"test_{name}": kind.columns.get(name, float) for name in kind.validated}
    return {"test_size": int, **figures, "test_p_value": float, "confirmed": bool}


def plan_validation(
    context: Context, mine: syntax.Mine, seed: int
) -> Split | OnOtherRows | Shuffles | None:
    match mine.validation:
        case syntax.Holdout(span, percent):
            value = percent.value
            if (
                isinstance(value, bool)
                or not isinstance(value, int | Decimal)
                or not 1 <= value <= 99
            ):
                raise Error("HOLDOUT takes a share from 1% to 99%", percent.span, "30% is usual")
            return Split(Fraction(value).limit_denominator(1000) / 100, seed, span)
        case syntax.ValidateOn(span, source):
            # WHERE says which rows the question is about, and so holds for these too.
            return OnOtherRows(plan_table(context, source, mine.where, span), False, span)
        case syntax.Permutations(span, count):
            _check_shuffles(mine, span)
            return Shuffles(whole_number(count, "PERMUTATIONS", FEWEST_SHUFFLES, MOST_SHUFFLES))
    return None


def _check_shuffles(mine: syntax.Mine, span: Span) -> None:
    if isinstance(mine.goal, syntax.Effect):
        message = (
            "shuffles cannot test an EFFECT: they also erase what merely foretells the outcome"
        )
        raise Error(message, span, "use VALIDATE HOLDOUT 30%")
    words = tokenize(mine.having.span.text) if mine.having else []
    if mine.having and any(word.key.strip('"').upper() == "P_ADJUSTED" for word in words):
        hint = "filter on it afterwards: FROM (MINE …) WHERE p_adjusted <= 0.05"
        raise Error("the shuffles give p_adjusted only after HAVING", mine.having.span, hint)
