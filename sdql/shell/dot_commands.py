"""The REPL's own commands. Declaring one gives it its dispatch, its help and its completion."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sdql import Error
from sdql.description import identifier, literal
from sdql.errors import listing, suggestion
from sdql.shell import help, vocabulary
from sdql.shell.session import LAST_RESULT
from sdql.shell.terminal import FORMATS, Terminal, say
from sdql.shell.vocabulary import Words

Action = Callable[[Terminal, str], None]
# The arguments that could be meant, given what is typed of one.
Choices = Callable[[Terminal, str], Words]


@dataclass(frozen=True)
class Command:
    usage: str
    help: str
    run: Action
    choices: Choices


COMMANDS: dict[str, Command] = {}


def _one_of(*words: str) -> Choices:
    return lambda *_: dict.fromkeys(words, "")


def _paths(_: Terminal, typed: str) -> Words:
    return vocabulary.paths(typed)


def _table_names(terminal: Terminal, _: str) -> Words:
    return dict.fromkeys(map(identifier, vocabulary.tables(terminal.session)), "")


def _command(usage: str, help: str, choices: Choices | None = None) -> Callable[[Action], Action]:
    def declare(run: Action) -> Action:
        COMMANDS[usage.split()[0]] = Command(usage, help, run, choices or _one_of())
        return run

    return declare


def as_command(text: str) -> str | None:
    """The line, if it is a command. People who want out type `exit`, with or without its dot."""
    line = text.strip().removesuffix(";").rstrip()
    if line.lower().removeprefix(".") in ("exit", "quit"):
        return ".quit"
    if line.lower() == "help":
        return ".help"
    return line if line.startswith(".") else None


def run_command(terminal: Terminal, line: str) -> None:
    name, *arguments = line.split(maxsplit=1)
    command = COMMANDS.get(name.lower())
    if command is None:
        raise Error(f"there is no command {name}", hint=suggestion(name, COMMANDS))
    takes = command.usage.partition(" ")[2]
    if bool(arguments) != bool(takes) and not takes.startswith("["):
        raise Error(f"write this as {command.usage}")
    command.run(terminal, "".join(arguments))


def _chosen(word: str, choices: tuple[str, ...], what: str) -> str:
    if word.lower() not in choices:
        raise Error(f'there is no {what} "{word}"', hint=suggestion(word, choices))
    return word.lower()


@_command(
    ".help [TOPIC]",
    "Explain a statement or a method, as in .help MINE",
    lambda terminal, _: help.topics(terminal.session),
)
def _help(terminal: Terminal, topic: str) -> None:
    if topic and topic not in COMMANDS:
        print(help.page_on(topic, terminal.session))
    else:
        print(help.overview({command.usage: command.help for command in COMMANDS.values()}))


@_command(".tables", "List the tables")
def _tables(terminal: Terminal, _: str) -> None:
    tables = terminal.session.tables()
    if not tables:
        say("There are no tables yet. Try .open FILE, or FROM sdql_example('gbsg2');")
        return
    rows = ", ".join(
        f"({literal(name)}, {len(columns)}, {literal(', '.join(columns))})"
        for name, columns in tables.items()
    )
    terminal.show(terminal.session.connection.sql(f"FROM (VALUES {rows}) t(name, columns, names)"))


@_command(
    ".schema [TABLE]", "List the columns of a table, or of all, with their types", _table_names
)
def _schema(terminal: Terminal, table: str) -> None:
    session = terminal.session
    names = [table] if table else list(map(identifier, session.tables()))
    if not names:
        _tables(terminal, "")
    for name in names:
        query = f"SELECT column_name AS {identifier(name.strip(chr(34)))}, column_type AS type"
        with session.lending_last(wanted=name == LAST_RESULT):
            try:
                terminal.show(session.connection.sql(f"{query} FROM (DESCRIBE {name})"))
            except Error as error:
                raise Error(error.message, hint=".tables lists the tables") from None


@_command(".open FILE", "Add a data file as a table, or move to a .duckdb database", _paths)
def _open(terminal: Terminal, path: str) -> None:
    terminal.open(path.strip("'\""))
    _tables(terminal, "")


@_command(".read FILE", "Run a script", _paths)
def _read(terminal: Terminal, path: str) -> None:
    terminal.run_file(path.strip("'\""))


@_command(".mode [FORMAT]", f"Show results as {listing(FORMATS, 'or')}", _one_of(*FORMATS))
def _mode(terminal: Terminal, name: str) -> None:
    terminal.format = _chosen(name or terminal.format, FORMATS, "format")
    say(f"Results show as {terminal.format}.")


@_command(".timer [on|off]", "Show how long each statement takes", _one_of("on", "off"))
def _timer(terminal: Terminal, setting: str) -> None:
    setting = _chosen(setting or ("off" if terminal.has_timer else "on"), ("on", "off"), "setting")
    terminal.has_timer = setting == "on"
    say(f"The timer is {setting}.")


@_command(".quit", "Leave; so does Ctrl-D")
def _quit(_terminal: Terminal, _: str) -> None:
    raise EOFError
