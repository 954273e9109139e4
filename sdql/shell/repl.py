"""The REPL: reads a statement or a command, runs it, and outlives its errors."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from sdql import Error
from sdql.addresses import without_secrets
from sdql.description import identifier
from sdql.display.safety import printable
from sdql.errors import listing
from sdql.shell.completion import Suggestions, starting_with, suggest
from sdql.shell.dot_commands import COMMANDS, as_command, run_command
from sdql.shell.editing import Highlighter, is_finished
from sdql.shell.terminal import Terminal, say, show_error

_SECRET = re.compile(r"\b(SECRET|ENCRYPTION_KEY)\b|secret_\w+", re.IGNORECASE)


class _History(FileHistory):
    """Only its owner may read the file. A history that cannot be kept never stops the work."""

    def __init__(self) -> None:
        self._path = Path(os.getenv("SDQL_HISTORY") or Path.home() / ".sdql_history")
        super().__init__(self._path)

    def load_history_strings(self) -> Iterator[str]:
        with suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        if without_secrets(string) == string and not _SECRET.search(string):
            with suppress(OSError, UnicodeError):
                self._path.touch(mode=0o600)
                super().store_string(string)


class _Completer(Completer):
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        with suppress(Error):  # An aborted transaction answers no question about its tables.
            typed, words = self._suggestions(document)
            for word, about in words.items():
                label = printable(word.rstrip("/'= ").rpartition("/")[2] + "/" * word.endswith("/"))
                yield Completion(word, -len(typed), label, printable(about))

    def _suggestions(self, document: Document) -> Suggestions:
        before = document.text_before_cursor
        if not before.lstrip().startswith("."):
            return suggest(self._terminal.session, before, document.text_after_cursor)
        name, space, typed = before.lstrip().partition(" ")
        if not space:
            return starting_with(name, {name: each.help for name, each in COMMANDS.items()})
        command = COMMANDS.get(name.lower())
        return starting_with(typed, command.choices(self._terminal, typed) if command else {})


def _key_bindings() -> KeyBindings:
    bindings = KeyBindings()

    @bindings.add("enter", filter=has_focus(DEFAULT_BUFFER))
    def _enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif as_command(buffer.text) or is_finished(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return bindings


def _continuation(width: int, _line: int, n_wraps: int) -> StyleAndTextTuples:
    return [("ansibrightblack", ("" if n_wraps else "... ").rjust(width))]


def converse(terminal: Terminal) -> None:
    prompt = PromptSession[str](
        [("bold", "sdql> ")],
        multiline=True,
        prompt_continuation=_continuation,
        lexer=Highlighter(),
        completer=_Completer(terminal),
        complete_while_typing=False,
        history=_History(),
        key_bindings=_key_bindings(),
        enable_open_in_editor=True,
        tempfile_suffix=".sql",
        output=create_output(always_prefer_tty=True),
    )
    say("SDQL: end a statement with ; and type .help for help, or .quit to leave.")
    if tables := terminal.session.tables():
        say(f"Tables: {listing(map(identifier, tables))}")
    with suppress(EOFError):
        while True:
            with suppress(KeyboardInterrupt):
                _answer(terminal, prompt.prompt())


def _answer(terminal: Terminal, text: str) -> None:
    terminal.start_afresh()
    try:
        if line := as_command(text):
            run_command(terminal, line)
        else:
            terminal.run(text)
    except Error as error:
        show_error(error)
    except KeyboardInterrupt:
        say("Stopped.")
    if text.strip():
        print(file=sys.stderr)
