"""The numbers behind each picture, against lifelines and SciPy, and the files."""

import pickle
import runpy
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import duckdb
import matplotlib
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.datasets import load_gbsg2
from scipy import stats
from wcwidth import width as cells_wide

import sdql
from sdql.display.pictures.measuring import LEVELS

TRIAL = load_gbsg2()
RULES = "RULES (pnodes >= 4, tgrade = 'I' AND age < 60)"
MASKS = [TRIAL.pnodes >= 4, (TRIAL.tgrade == "I") & (TRIAL.age < 60)]
GOALS = [
    "SURVIVAL(time, cens = 1)",
    "TARGET horTh = 'yes'",
    "MEAN tsize",
    "EFFECT OF horTh ON SURVIVAL(time, cens = 1)",
]


@pytest.fixture(autouse=True)
def _trial(con, tmp_path, monkeypatch):
    con.register("trial", TRIAL)
    monkeypatch.chdir(tmp_path)


def chart(con, goal, rules=RULES, source="trial"):
    [only] = con.sql(f"PLOT {rules} FOR {goal} FROM {source}").picture.charts
    return only


def figures(estimate):
    return pytest.approx([estimate.value, estimate.low, estimate.high], rel=1e-3)


def hazard_ratio(rows, flag):
    fit = CoxPHFitter().fit(rows[["time", "cens"]].assign(x=flag.astype(int)), "time", "cens")
    return np.exp([fit.params_["x"], *fit.confidence_intervals_.loc["x"]]).tolist()


def assert_is_kaplan_meier(curve, rows, ticks):
    fit = KaplanMeierFitter().fit(rows.time, rows.cens)
    alive = fit.survival_function_.iloc[:, 0] > 0
    at = np.searchsorted(curve.times, fit.timeline[alive], "right") - 1
    expected = pd.concat([fit.survival_function_, fit.confidence_interval_], axis=1)[alive]
    drawn = np.column_stack([curve.survival, curve.low, curve.high])[at]
    assert np.abs(drawn - expected.to_numpy()).max() <= 1 / LEVELS
    assert curve.at_risk.tolist() == [(rows.time >= tick).sum() for tick in ticks]


@pytest.mark.parametrize("baseline", ["complement", "population"])
def test_curves_bands_and_numbers_at_risk_are_those_of_lifelines(con, baseline):
    curves = chart(con, f"{GOALS[0]} BASELINE {baseline}")
    for mask, pair, estimate in zip(MASKS, curves.pairs, curves.forest.estimates, strict=True):
        others = TRIAL[~mask] if baseline == "complement" else TRIAL
        for curve, rows in zip(pair, (TRIAL[mask], others), strict=True):
            assert_is_kaplan_meier(curve, rows, curves.ticks)
        assert hazard_ratio(TRIAL, mask) == figures(estimate)


def test_a_curve_of_many_times_is_thinned_and_stays_true(con):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"time": random.exponential(size=60_000), "a": np.arange(60_000) % 2})
    con.register("many", rows := rows.assign(cens=random.random(len(rows)) < 0.7))
    curves = chart(con, "SURVIVAL(time, cens = true)", "RULES (a = 1)", "many")
    [(own, _)] = curves.pairs
    assert len(own.times) <= 4 * LEVELS
    assert_is_kaplan_meier(own, rows[rows.a == 1], curves.ticks)


def test_shares_have_wilsons_intervals(con):
    forest, is_in_class = chart(con, GOALS[1]), TRIAL.horTh == "yes"
    assert forest.reference == pytest.approx(is_in_class.mean())
    for mask, estimate in zip(MASKS, forest.estimates, strict=True):
        test = stats.binomtest(is_in_class[mask].sum(), mask.sum())
        assert [test.statistic, *test.proportion_ci(method="wilson")] == figures(estimate)
        assert estimate.baseline == pytest.approx(is_in_class[~mask].mean())


def test_histograms_and_means_are_those_of_numpy_and_scipy(con):
    drawn = chart(con, GOALS[2])
    for mask, pair, estimate in zip(MASKS, drawn.pairs, drawn.forest.estimates, strict=True):
        for shares, values in zip(pair, (TRIAL.tsize[mask], TRIAL.tsize[~mask]), strict=True):
            assert shares == pytest.approx(np.histogram(values, drawn.edges)[0] / len(values))
            assert shares.sum() >= 0.98
        own = TRIAL.tsize[mask]
        assert [own.mean(), *stats.ttest_1samp(own, 0).confidence_interval()] == figures(estimate)
        assert estimate.baseline == pytest.approx(TRIAL.tsize[~mask].mean())


def test_effects_are_those_of_lifelines(con):
    for mask, estimate in zip(MASKS, chart(con, GOALS[3]).estimates, strict=True):
        inside, outside = (
            hazard_ratio(rows, rows.horTh == "yes") for rows in (TRIAL[mask], TRIAL[~mask])
        )
        assert inside == figures(estimate)
        assert estimate.baseline == pytest.approx(outside[0], rel=1e-3)


@pytest.mark.parametrize("goal", GOALS[1:])
def test_each_dot_is_drawn_at_its_value_beside_its_label(con, goal):
    picture = con.sql(f"PLOT {RULES} FOR {goal} FROM trial").picture
    figure, [drawn] = picture.figure(), picture.charts
    dots = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    for estimate, dot in zip(getattr(drawn, "forest", drawn).estimates, dots, strict=True):
        [label] = (text for text in figure.texts if text.get_text() == estimate.text)
        assert dot.get_xdata()[0] == estimate.value
        gap = dot.get_window_extent().intervaly.mean() - label.get_window_extent().intervaly.mean()
        assert abs(gap) / figure.dpi < (0.3 if goal.startswith("MEAN") else 0.05)


def test_a_text_plot_puts_its_marks_on_the_scale(con):
    con.sql("CREATE TABLE t AS SELECT i < 50 AS a, i < 40 OR i >= 90 AS y FROM range(100) r(i)")
    lines = con.sql("PLOT RULES (a = true) FOR TARGET y = true FROM t").picture.text(80, False)
    marks, ruler, labels = lines.splitlines()[4:7]
    ticks = dict(zip(labels.split(), (n for n, c in enumerate(ruler) if c == "┬"), strict=True))
    assert (marks.index("◇"), marks.index("●")) == (ticks["20%"], ticks["80%"])


@pytest.mark.parametrize(
    "goal",
    [
        *GOALS,
        "TARGET tgrade BASELINE population",
        "MEAN cens ADJUST FOR menostat",
        "MEAN tiny, huge BASELINE population",
        "SURVIVAL(tiny, cens = 1) ADJUST FOR menostat",
        "EFFECT OF horTh ON MEAN huge",
        "EFFECT OF horTh ON TARGET cens",
    ],
)
def test_rules_of_no_row_one_row_and_every_row_are_drawn_within_the_width(con, goal):
    ages = ", ".join(map(str, range(30, 200)))
    rules = f"RULES (age > 200, age = 21, age > 0, time > 2500, age IN ({ages}))"
    source = "(SELECT *, time * 1e-9 AS tiny, 1e12 + tsize AS huge FROM trial)"
    picture = con.sql(f"PLOT {rules} FOR {goal} FROM {source}").picture
    for width in (40, 80):
        text = picture.text(width, False)
        assert max(map(cells_wide, text.splitlines())) <= width
        assert "\x1b" not in text
    assert "\x1b[" in picture.text(80, True)
    figure = picture.figure()
    for text in figure.texts:
        box = text.get_window_extent()
        assert figure.bbox.contains(*box.p0)
        assert figure.bbox.contains(*box.p1)


@pytest.mark.parametrize(
    ("name", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")]
)
def test_files_are_of_their_format_and_the_same_each_time(con, tmp_path, name, start):
    for stem in "ab":
        result = con.sql(f"PLOT {RULES} FOR {GOALS[0]} FROM trial TO '{stem}.{name}'")
    assert (result.has_table, result.picture, result.notes) == (False, None, [f"wrote 'b.{name}'"])
    first, second = (path.read_bytes() for path in sorted(tmp_path.iterdir()))
    assert first.startswith(start)
    assert first == second


def test_text_from_the_data_stays_text_whatever_the_users_settings(con):
    values = ["$\\frac{$ <b>", "\x1b[2J東"]
    con.register("odd", pd.DataFrame({"a": values * 20, "$y^$": np.arange(40.0)}))
    plot = f"""PLOT RULES (a = '{values[0]}', a = '{values[1]}') FOR MEAN "$y^$" FROM odd"""
    with matplotlib.rc_context({"text.usetex": True}):
        con.sql(f"{plot} TO 'odd.svg'")
        assert matplotlib.rcParams["text.usetex"]
    texts = list(ET.parse("odd.svg").getroot().itertext())
    assert {"1\xa0 a = '$\\frac{$ <b>'", "2\xa0 a = '\\x1b[2J東'", '"$y^$"'} <= set(texts)
    assert "\x1b[2J" not in con.sql(plot).picture.text(80, True)
    assert "the font lacks" in con.sql(f"{plot} TO 'odd.png'").notes[0]


@pytest.mark.parametrize(("goal", "most"), [(GOALS[0], 12), (GOALS[1], 30)])
def test_only_so_many_are_drawn_and_a_note_says_so(con, goal, most):
    rules = "(SELECT 'progrec > ' || i AS predicate FROM range(200) r(i))"
    result = con.sql(f"PLOT {rules} FOR {goal} FROM trial")
    [drawn] = result.picture.charts
    assert [each.id for each in getattr(drawn, "forest", drawn).estimates] == [*range(1, most + 1)]
    assert f"first {most} of 200" in result.notes[0]
    assert f"first {most} of 200" in result.picture.caption


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("PLOT {} TO 'a.jpg'", r"\.png, \.svg or \.pdf"),
        ("PLOT {} TO 'nowhere/a.png'", "no folder"),
        ("REPORT {}", "needs a file"),
        ("REPORT {} TO 'trial.csv'", r"\.html"),
        ("FROM (PLOT {} TO 'a.png')", "gives no rows"),
        ("SET enable_external_access = false; REPORT {} TO 'a.html'", "may not write"),
    ],
)
def test_a_slip_is_an_error_and_writes_nothing(con, tmp_path, statement, words):
    with pytest.raises(sdql.Error, match=words):
        con.sql(statement.format(f"{RULES} FOR MEAN age FROM trial"))
    assert not list(tmp_path.iterdir())


def test_the_result_of_a_query_can_be_plotted_and_reported(tmp_path):
    mine = "MINE MEAN tsize WHERE age > $age USING beam LIMIT 2"
    result = sdql.query(mine, {"age": 50}, data=TRIAL)
    [drawn] = result.plot(tmp_path / "a.svg").charts
    assert [each.value for each in drawn.forest.estimates] == pytest.approx(result.df()["mean"])
    result.report(tmp_path / "a.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "a.svg"]
    assert pickle.loads(pickle.dumps(result)).fetchall() == result.fetchall()


def test_an_evaluation_is_plotted_on_its_own_rows(con):
    con.sql("CREATE TABLE found AS MINE TARGET cens = 1 FROM trial USING beam LIMIT 2")
    result = con.sql("EVALUATE found FROM trial WHERE age < 50")
    assert [each.size for each in result.plot().charts[0].estimates] == list(result.df()["size"])
    con.register("evaluated", result.arrow())
    assert "figures differ" in con.sql("PLOT evaluated").notes[0]


def test_a_plot_without_subgroups_or_rows_says_why(con):
    assert "no subgroups" in repr(con.sql("MINE MEAN age USING beam HAVING size > 999").plot())
    with pytest.raises(sdql.Error, match="holds no subgroups"):
        con.sql("SELECT 1").plot()
    with duckdb.connect() as plain:
        result = sdql.connect(plain).sql("MINE MEAN age FROM sdql_example('gbsg2') USING beam")
    with pytest.raises(sdql.Error, match="keep the connection open"):
        result.plot()


def test_the_script_draws_the_readmes_picture(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", "gbsg2.png"])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "readme_picture.py")
    assert (tmp_path / "gbsg2.png").read_bytes().startswith(b"\x89PNG")
