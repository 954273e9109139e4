"""What planning needs from the connection that runs the statement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sdql.description import literal
from sdql.errors import Span
from sdql.goals.library import Library
from sdql.language import syntax
from sdql.language.tokens import Kind, tokenize
from sdql.language.values import as_value
from sdql.workspace import Workspace


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    library: Library
    # Runs the SDQL inside some SQL, and gives SQL that DuckDB can take.
    resolve: Callable[[syntax.Sql], str]

    def as_typed(self, span: Span) -> str:
        """The user's text with its parameters' values written in. For the record, never to run."""
        parameters, text = self.workspace.parameters, span.text
        for token in reversed(tokenize(span.script) if parameters else []):
            if token.kind is Kind.PARAMETER and span.start <= token.span.start < span.end:
                value = as_value(parameters.get(token.key[1:]))
                if value is not None:
                    start, end = token.span.start - span.start, token.span.end - span.start
                    text = text[:start] + literal(value) + text[end:]
        return text
