import textwrap

import pytest

import sdql
from sdql.language.embedding import STATEMENT_WORDS
from sdql.shell import help
from sdql.shell.session import Session
from sdql.shell.vocabulary import methods

METHODS = methods(Session(sdql.connect()))


def test_every_statement_has_help():
    assert help.statements().keys() >= STATEMENT_WORDS


@pytest.mark.parametrize("topic", [*help.statements(), *METHODS])
def test_examples_run_as_they_are_shown(con, topic):
    page = help.page_on(topic.lower(), Session(con))
    assert max(map(len, page.splitlines())) <= 80
    example = textwrap.dedent(page.partition("\nExample\n")[2])
    assert topic in example
    con.sql(example)


def test_a_method_that_the_user_made_has_help(con):
    con.sql("CREATE METHOD shallow AS igsd(depth = 1) COMMENT 'One column only.'")
    page = help.page_on("shallow", Session(con))
    assert "One column only." in page
    assert "depth = 1" in page


def test_a_mistyped_topic_gets_a_suggestion(con):
    with pytest.raises(sdql.Error, match=r"did you mean \.help esmamds"):
        help.page_on("esmamsd", Session(con))
