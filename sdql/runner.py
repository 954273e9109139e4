"""Runs one statement: SDQL by its own code, and SQL by DuckDB once the SDQL inside it has run.

Each statement's code is imported when it is first needed, so plain SQL starts fast.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import duckdb

from sdql.analysis.lasting import is_kept_for_later, lasting_sql
from sdql.analysis.macros import lend_macros
from sdql.errors import Error, counted, pointing_at
from sdql.language import syntax
from sdql.language.tokens import outside_brackets, tokenize
from sdql.workspace import Workspace, duckdb_errors

if TYPE_CHECKING:
    import pyarrow as pa

    from sdql.analysis.provenance import Provenance
    from sdql.analysis.rules import RuleSet
    from sdql.display.pictures.picture import Picture
    from sdql.goals.library import Library
    from sdql.planning.context import Context

    # Rows, or SQL that gives them and can stand after FROM. None if the statement has no rows.
    Answer: TypeAlias = pa.Table | str | None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn running out of stack or memory into errors that say what to do."""
    try:
        yield
    except RecursionError:
        hint = "store the inner part with CREATE TABLE … AS"
        raise Error("this statement nests too deeply", hint=hint) from None
    except MemoryError:
        hint = "use fewer columns with BY, or fewer rows with WHERE"
        raise Error("there is not enough memory for this", hint=hint) from None


class Session:
    """What a connection remembers from one statement to the next."""

    @cached_property
    def library(self) -> Library:
        from sdql.goals.library import standard_library

        return standard_library().copy()

    @cached_property
    def provenance(self) -> Provenance:
        from sdql.analysis.provenance import Provenance

        return Provenance()


@dataclass(frozen=True)
class Runner:
    workspace: Workspace
    session: Session

    def run(self, statement: syntax.Statement | syntax.Sql) -> pa.Table | Picture | None:
        with pointing_at(statement.span), plain_errors():
            if not statement.span.text.upper().startswith(_CONTROLS):
                self.workspace.spare_transaction()
            if isinstance(statement, syntax.Sql):
                return self._run_sql(statement)
            if isinstance(statement, syntax.Plot | syntax.Report):
                from sdql.display.statements import show

                return show(self.workspace, statement, lambda: self._rules(statement))
            answer = self._answer(statement)
            return self.workspace.arrow(f"FROM {answer}") if isinstance(answer, str) else answer

    def lasting_query(self, statement: syntax.Statement) -> str:
        """SQL that gives the statement's rows on any connection to this database."""
        return lasting_sql(self.workspace, lambda: f"FROM {self._in_sql(statement)}")

    def _run_sql(self, statement: syntax.Sql) -> pa.Table | None:
        if is_kept_for_later(statement):
            sql = lasting_sql(self.workspace, lambda: self.resolve(statement))
        else:
            sql = self.resolve(statement)
        with duckdb_errors():
            *_, parsed = self.workspace.connection.extract_statements(sql)
            rows = self.workspace.relation(sql).to_arrow_table()
        return rows if _gives_rows(parsed) else None

    def resolve(self, sql: syntax.Sql) -> str:
        """SQL that DuckDB can take, with a table in place of each piece of SDQL."""
        text = "".join(part if isinstance(part, str) else self._in_sql(part) for part in sql.parts)
        lend_macros(self.workspace, text)
        return text

    def _in_sql(self, part: syntax.Parameter | syntax.TableFunction | syntax.Statement) -> str:
        if isinstance(part, syntax.Parameter):
            return f"${part.name}"
        with pointing_at(part.span):
            answer = (
                self._call(part) if isinstance(part, syntax.TableFunction) else self._answer(part)
            )
        if answer is None:
            raise Error("this statement gives no rows", part.span, "run it on its own")
        return answer if isinstance(answer, str) else self.workspace.register(answer)

    @property
    def _context(self) -> Context:
        from sdql.planning.context import Context

        return Context(self.workspace, self.session.library, self.resolve)

    def _answer(self, statement: syntax.Statement) -> Answer:
        match statement:
            case syntax.File():
                from sdql.sources.files import read_file

                options = {option.name.text.lower(): option.value for option in statement.options}
                return read_file(self.workspace, statement.path, options)
            case syntax.Mine():
                from sdql.analysis.mining import mine

                found = mine(self._context, statement)
                for origin in found["origin"][:1].to_pylist():
                    self.session.provenance.remember(self._context, statement, origin)
                return found
            case syntax.Evaluate() | syntax.Assess() | syntax.Compare() | syntax.Curves():
                return self._about_rules(statement)
            case syntax.Apply():
                from sdql.analysis.apply import apply

                return apply(self._context, statement)
            case syntax.Explain():
                from sdql.analysis.explain import explain

                return explain(self._context, statement)
            case syntax.CreateMeasure():
                self.session.library.create_measure(statement)
            case syntax.CreateMethod():
                from sdql.analysis.catalog import create_method

                create_method(self.session.library, statement)
        return None

    def _rules(self, statement: syntax.AboutRules) -> RuleSet:
        from sdql.analysis.rules import resolve_rules

        return resolve_rules(self._context, self.session.provenance, statement)

    def _about_rules(self, statement: syntax.AboutRules) -> Answer:
        from sdql.analysis import assess, compare, curves, evaluate

        rules = self._rules(statement)
        match statement:
            case syntax.Evaluate():
                return evaluate.evaluate(self.workspace, rules)
            case syntax.Assess():
                return assess.assess(self.workspace, rules)
            case syntax.Compare():
                has_two_sets = statement.other_rules is not None
                return compare.compare(self.workspace, rules, has_two_sets=has_two_sets)
        return curves.curves(self.workspace, rules)

    def _call(self, call: syntax.TableFunction) -> Answer:
        n_arguments = 1 if call.name == "sdql_example" else 0
        if len(call.arguments) != n_arguments:
            raise Error(f"{call.name} takes {counted(n_arguments, 'argument')}")
        if call.name == "sdql_example":
            from sdql.sources.examples import read_example

            return read_example(self.workspace, str(call.arguments[0]))
        from sdql.analysis.catalog import measures_table, methods_table

        return (methods_table if call.name == "sdql_methods" else measures_table)(
            self.session.library
        )


def _gives_rows(statement: duckdb.Statement) -> bool:
    """Whether a user would expect to see its result. DuckDB answers even CREATE with a count."""
    kinds = duckdb.StatementType
    if statement.type in (kinds.SELECT, kinds.EXPLAIN, kinds.CALL, kinds.PRAGMA, kinds.EXECUTE):
        return True
    tokens = tokenize(statement.query)
    words = [tokens[position].key for position in outside_brackets(tokens)]
    return "RETURNING" in words or (statement.type == kinds.MULTI and words[0] not in _WRITES)


# These act on the transaction or its settings themselves, and some must work once it has failed.
_CONTROLS = ("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SET", "RESET")
_WRITES = ("CREATE", "INSERT", "COPY", "ALTER", "UPDATE", "DELETE")
