import pytest

from sdql.shell.completion import suggest
from sdql.shell.session import Session


@pytest.fixture
def offered(con):
    """The words offered at the `|` in some text."""
    session = Session(con)
    session.load("trial.csv")
    con.sql("CREATE TABLE sites (beds INT); CREATE METHOD mine_own AS igsd(depth = 1)")
    return lambda text: set(suggest(session, *text.split("|")).words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mi|", {"MINE"}),
        ("FROM t; EV|", {"EVALUATE"}),
        ("MINE |", {"SURVIVAL", "TARGET", "MEAN", "EFFECT"}),
        ("MINE TARGET | FROM trial", {"arm", '"home region"', "relapse"}),
        ("MINE TARGET r| FROM 'trial.csv'", {"relapse"}),
        ("MINE SURVIVAL(t| FROM sdql_example('gbsg2')", {"time", "tsize", "tgrade"}),
        ('MINE TARGET relapse FROM trial BY arm, "ho|', {'"home region"'}),
        ("MINE TARGET relapse FROM trial F|", {"FIX"}),
        ("MINE TARGET relapse FROM tr|", {"trial"}),
        ("MINE TARGET relapse FROM 'tr|", {"trial.csv'"}),
        ("MINE TARGET relapse FROM 'trial.csv' (en|", {"encoding = "}),
        ("FROM sdql_example('gb|", {"gbsg2')"}),
        ("MINE TARGET relapse BASELINE |", {"POPULATION", "COMPLEMENT"}),
        ("MINE TARGET relapse FROM trial WHERE ar|", {"arm"}),
        ("MINE TARGET relapse FROM trial WHERE arm = 'a' AND rel|", {"relapse"}),
        ("MINE TARGET relapse FROM trial WHERE arm = 'a' US|", {"USING"}),
        ("MINE TARGET relapse HAVING size > 5 AND lif|", {"lift"}),
        ("MINE TARGET relapse USING e|", {"exhaustive"}),
        ("MINE SURVIVAL USING esmamd|", {"esmamds"}),
        ("MINE TARGET y USING mine_|", {"mine_own"}),
        ("MINE TARGET y USING mine_own(mo|", {"mode = "}),
        ("MINE TARGET y USING igsd(depth = 2, de|", set()),
        ("MINE TARGET y USING igsd(mode = |", {"dynamic", "maximum"}),
        ("MINE TARGET y USING beam(measure = wr|", {"wracc"}),
        ("SELECT * FROM (MINE MEAN beds USING exh|) LIMIT 1", {"exhaustive"}),
        ("CREATE TABLE t AS MINE MEAN be|", {"beds"}),
        ("CREATE TABLE t AS MIN|", {"MINE"}),
        ("CREATE ME|", {"MEASURE", "METHOD"}),
        ("CREATE MEASURE m FOR TARGET AS total_p|", {"total_positives"}),
        ("EXPLAIN MINE MEAN be|", {"beds"}),
        ("PLOT tr|", {"trial"}),
        ("EVALUATE RULES (ar|", {"arm"}),
        ("SELECT bed| FROM sites", {"beds"}),
        ("SELECT bed| FROM trial", set()),
        ("SELECT * FROM (MINE MEAN beds) JOIN si|", {"sites"}),
        ("SELECT 1 -- MI|", set()),
        ("FROM trial WHERE arm = 'tr|", set()),
    ],
)
def test_completion_knows_where_it_is(offered, text, words):
    assert offered(text) == words


def test_completion_copes_with_every_prefix_of_a_query(offered):
    query = """SELECT "a" FROM (MINE EFFECT OF arm = 'a' ON SURVIVAL(t, e IN (1)) /* é */ FROM
        '~x/[' (skip = 1) WHERE (a > $b) BIN * AT (1.5) USING beam(x = (1)) VALIDATE ON sites))"""
    assert any([offered(query[:end] + "|") for end in range(len(query) + 1)])  # noqa: C419
