import random

import duckdb
import lark
import pytest

from sdql.errors import Error
from sdql.language import parser
from sdql.language.embedding import STATEMENT_WORDS
from sdql.language.script import parse_script
from sdql.language.slips import FORMS
from sdql.language.tokens import split, tokenize
from sdql.resources import GRAMMAR
from tests.test_bad_input import EFFORT, mangled


def test_the_grammar_has_no_conflicts():
    grammar = GRAMMAR.read_text(encoding="utf-8")
    strict = lark.Lark(grammar, parser="lalr", start=parser.START_RULES, strict=True)
    assert set(FORMS) <= {terminal.name for terminal in strict.terminals}


def test_statement_words_are_the_grammars():
    assert parser.expected_after([]) == STATEMENT_WORDS | {"CREATE", "EXPLAIN"}


@pytest.mark.parametrize("state", ["absent", "damaged", "out of reach"])
def test_the_parser_works_whatever_its_cache_holds(state, tmp_path, monkeypatch):
    cache = tmp_path / "folder" / "tables"
    if state == "damaged":
        cache.parent.mkdir()
        cache.write_bytes(b"half a file")
    elif state == "out of reach":
        cache.parent.write_text("a file where the folder should be")
    monkeypatch.setattr(parser, "_CACHE", cache)
    built = parser._lark.__wrapped__()
    assert {terminal.name for terminal in built.terminals} >= STATEMENT_WORDS
    if state != "out of reach":
        assert cache.stat().st_size > 1000


PIECES = [
    *(
        "'a;b'",
        "'it''s;'",
        "E'\\';'",
        "$$;$$",
        "$t$ $$; $t$",
        "'é;日本😀'",
        "'\n;'",
        "'--'",
        "'/*'",
    ),
    *('1 AS "a;""b"', "1 /* ; /* ; */ ' */", "1 -- ; '\n", "1 -- é\r\n", "[1, 2][1]", "{'a': 1}"),
    *("1 AS mine", "1 AS é", "1\u00a0", "(SELECT 1 AS report)", "1 -- ;\r"),
]


@pytest.mark.parametrize("seed", range(EFFORT))
def test_scripts_split_where_duckdb_splits_them(seed):
    draw, connection = random.Random(seed), duckdb.connect()
    for _ in range(150):
        statements = [
            f"SELECT {', '.join(draw.choices(PIECES, k=draw.randint(1, 3)))}"
            + draw.choice([";", ";;", " ; /* ; */", ";\n"])
            for _ in range(draw.randint(1, 3))
        ]
        script = "".join(statements)
        ours = [connection.sql(each.span.text).fetchall() for each in parse_script(script, {})]
        theirs = connection.extract_statements(script)
        assert ours == [connection.sql(each.query).fetchall() for each in theirs], script


@pytest.mark.parametrize("seed", range(EFFORT))
def test_errors_point_inside_any_mangled_text(seed):
    draw, n_errors = random.Random(seed), 0
    for _ in range(600):
        text = mangled(draw)
        cut = draw.randrange(len(text) + 1)
        text = text[:cut] + text[cut + draw.choice([0, 1, 5, 999]) :]
        for parse in (parser.parse_description, parser.parse_goal, whole_script):
            if error := error_of(parse, text):
                n_errors += 1
                assert str(error)
                assert not error.span or 0 <= error.span.start <= error.span.end <= len(text), text
    assert n_errors


def whole_script(text):
    assert len(list(parse_script(text, {"n": 1}))) == len(split(tokenize(text.lstrip("\ufeff"))))


def error_of(parse, text):
    try:
        parse(text)
    except Error as error:
        return error
    except Exception as crash:
        crash.add_note(repr(text))
        raise
    return None
