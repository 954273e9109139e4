"""The pages of `.help`: on statements from help.toml, on methods from the methods themselves."""

from __future__ import annotations

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from textwrap import indent

from sdql import Error
from sdql.display.safety import printable
from sdql.display.styles import BOLD, styled
from sdql.display.wrapping import wrapped
from sdql.errors import nearest
from sdql.shell.session import Session
from sdql.shell.terminal import STDOUT, has_colour, terminal_width
from sdql.shell.vocabulary import MethodEntry, methods

_RULES = """\
rules is _ (the last result), RULES (predicate, …), or a table, file or
(query) with a predicate column. Mined rules need neither FOR nor FROM."""
_KEYS = {
    "Enter": "Run the statement if it ends with ; and otherwise start a new line",
    "Tab": "Complete a clause, table, column, file, method or option",
    "Ctrl-R": "Search the history",
    "Ctrl-C": "Stop the statement, or drop what is typed",
    "_": "The last result, as in FROM _ WHERE size > 50; or PLOT _;",
}
_EXAMPLE_GOALS = {
    "SURVIVAL": "SURVIVAL(time, cens)",
    "TARGET": "TARGET tgrade",
    "MEAN": "MEAN tsize",
    "EFFECT": "EFFECT OF horTh = 'yes' ON SURVIVAL(time, cens)",
}


@cache
def statements() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("sdql.shell") / "help.toml").read_text(encoding="utf-8"))


def topics(session: Session) -> dict[str, str]:
    return {
        **{name: entry["summary"] for name, entry in statements().items()},
        "methods": "The ways to search",
        **{name: method.help for name, method in methods(session).items()},
    }


def overview(commands: Mapping[str, str]) -> str:
    summaries = {name: entry["summary"] for name, entry in statements().items()}
    return _page(
        ("Statements, besides all of DuckDB's SQL", _glossary(summaries.items())),
        ("Commands", _glossary(commands.items())),
        ("Keys and names", _glossary(_KEYS.items())),
        ("Example", statements()["MINE"]["example"]),
    )


def page_on(topic: str, session: Session) -> str:
    typed = " ".join(topic.split())
    for name, entry in statements().items():
        if typed.upper() in (name, name.removeprefix("CREATE ")):
            syntax = entry["syntax"] + f"\n\n{_RULES}" * (f"{name} rules" in entry["syntax"])
            return _page((entry["summary"], syntax), ("Example", entry["example"]))
    known = methods(session)
    if typed.lower() == "methods":
        entries = [(name, f"{each.help} ({each.goals})") for name, each in known.items()]
        return _page(("Methods, for USING; .help NAME gives the options", _glossary(entries)))
    if typed.lower() in known:
        return _method_page(known[typed.lower()])
    meant = nearest(typed, topics(session))
    hint = f"did you mean .help {meant}?" if meant else ".help lists the statements"
    raise Error(f'there is no help on "{typed}"', hint=hint)


def _method_page(method: MethodEntry) -> str:
    goal = _EXAMPLE_GOALS[method.goals.partition(",")[0]]
    options = [
        (name, f"{each.help} ({each.accepts.text})") for name, each in method.options.items()
    ]
    example = f"MINE {goal} FROM sdql_example('gbsg2') BY horTh, pnodes\nUSING {method.name};"
    return _page(
        (f"{printable(method.name)}, for {method.goals}", _paragraph(method.help)),
        ("Options", _glossary(options)),
        ("Defaults", _paragraph(method.defaults)),
        ("Example", example),
    )


def _page(*sections: tuple[str, str]) -> str:
    return "\n\n".join(
        f"{styled(title, BOLD, has_colour(STDOUT))}\n{indent(body, '  ')}"
        for title, body in sections
        if body
    )


def _paragraph(text: str, margin: int = 0) -> str:
    return f"\n{' ' * margin}".join(wrapped(printable(text), terminal_width() - 2 - margin))


def _glossary(entries: Iterable[tuple[str, str]]) -> str:
    meanings = {printable(term): meaning for term, meaning in entries}
    margin = max(map(len, meanings), default=0) + 2
    return "\n".join(
        term.ljust(margin) + _paragraph(text, margin) for term, text in meanings.items()
    )
