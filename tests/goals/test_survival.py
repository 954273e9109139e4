"""The survival statistics against lifelines and statsmodels, with tied times and with strata."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.datasets import load_gbsg2, load_rossi
from lifelines.statistics import logrank_test
from statsmodels.duration.survfunc import survdiff

from sdql.methods.esmam import Esmam
from sdql.workspace import Workspace


def tied():
    """A dozen distinct times, 0 among them, each shared by events and censored rows."""
    rng = np.random.default_rng(1)
    a, b, site = (rng.choice(list(values), 300) for values in ("pqr", "uv", "xyz"))
    time = np.floor(rng.exponential(4 / (1 + (a == "p") + (site == "x")))).clip(max=11)
    return pd.DataFrame(
        {"a": a, "b": b, "site": site, "time": time, "event": rng.random(300) < 0.7}
    )


TABLES = {
    "gbsg2": lambda: load_gbsg2().rename(columns={"cens": "event", "tgrade": "site"}),
    "rossi": lambda: load_rossi().rename(
        columns={"week": "time", "arrest": "event", "wexp": "site"}
    ),
    "tied": tied,
}


@pytest.fixture(params=TABLES)
def frame(request, con):
    frame = TABLES[request.param]()
    con.register("t", frame)
    return frame


def cover_of(con, predicate):
    return np.array(con.duckdb.sql(f"SELECT {predicate} FROM t").fetchall()).ravel()


def mined(con, clauses):
    """Result rows with their covers, as DuckDB reads the predicates."""
    query = f"MINE SURVIVAL(time, event) FROM t {clauses} USING esmamds(alpha = 0.5) LIMIT 3"
    rows = list(con.sql(query).df().itertuples())
    assert rows
    return [(row, cover_of(con, row.predicate)) for row in rows]


def log_rank(first, second, adjusted):
    """Rows in both samples count twice."""
    if not adjusted:
        test = logrank_test(first.time, second.time, first.event, second.event)
        return test.test_statistic, test.p_value
    both = pd.concat([first.assign(side=0), second.assign(side=1)])
    columns = (both[name].to_numpy() for name in ("time", "event", "side"))
    return survdiff(*columns, strata=pd.factorize(both.site)[0])


def median(sample):
    time = KaplanMeierFitter().fit(sample.time, sample.event).median_survival_time_
    return pytest.approx(time if np.isfinite(time) else np.nan, nan_ok=True)


def expected_events(stratum, inside):
    """Each event is shared out among those at risk when it happens."""
    times = stratum.time[stratum.event == 1]
    return sum(inside[stratum.index][stratum.time >= time].mean() for time in times)


@pytest.mark.parametrize("adjusted", [False, True])
@pytest.mark.parametrize("baseline", ["complement", "population"])
def test_log_rank_and_medians(con, frame, baseline, adjusted):
    for row, inside in mined(con, f"BASELINE {baseline}" + " ADJUST FOR site" * adjusted):
        others = frame if baseline == "population" else frame[~inside]
        statistic, p_value = log_rank(frame[inside], others, adjusted)
        assert (row.logrank, row.quality) == pytest.approx((statistic, statistic), rel=1e-9)
        assert row.p_value == pytest.approx(p_value, rel=1e-6, abs=1e-15)
        assert row.median == median(frame[inside])
        assert row.baseline_median == median(others)


@pytest.mark.parametrize("adjusted", [False, True])
def test_cox_and_expected_events(con, frame, adjusted):
    strata = [rows for _, rows in frame.groupby("site")] if adjusted else [frame]
    for row, inside in mined(con, "BASELINE population" + " ADJUST FOR site" * adjusted):
        columns = frame[["time", "event", *["site"] * adjusted]].assign(inside=inside)
        fit = CoxPHFitter().fit(
            columns, "time", "event", strata=["site"] if adjusted else None,
            fit_options={"precision": 1e-12, "r_precision": 1e-14},
        )  # fmt: skip
        ratios = fit.summary.filter(like="exp(coef)").iloc[0].tolist()
        ours = [row.hazard_ratio, row.hazard_ratio_low, row.hazard_ratio_high]
        assert ours == pytest.approx(ratios, rel=1e-5)
        assert row.events == frame.event[inside].sum()
        assert row.expected_events == pytest.approx(sum(expected_events(s, inside) for s in strata))


@pytest.mark.parametrize("adjusted", [False, True])
def test_log_rank_between_overlapping_subgroups(con, monkeypatch, adjusted):
    frame, goals = tied(), []
    con.register("t", frame)
    monkeypatch.setattr(Workspace, "check_in", lambda _: None)  # The index outlives its query.
    monkeypatch.setattr(Esmam, "run", lambda _, search: goals.extend(search.goals) or [])
    con.sql(f"MINE SURVIVAL FROM t BY a, b {'ADJUST FOR site' * adjusted} USING esmam")
    [goal] = goals
    p, q, u = goal.index.selector(0, [0]), goal.index.selector(0, [1]), goal.index.selector(1, [0])
    others = ["a == 'q'", "b == 'u'", "a == 'p' and b == 'u'"]
    expected = [log_rank(frame.query("a == 'p'"), frame.query(o), adjusted)[0] for o in others]
    assert goal.chi_squared_between((p,), [(q,), (u,), (p, u)]) == pytest.approx(expected)
    assert goal.chi_squared_between((p,), [(p,), (p, q)]) == pytest.approx([0, 0])


def test_hormone_therapy_in_gbsg2(con):
    # 8.564781 is lifelines' statistic for the trial's two arms.
    found = con.sql("MINE SURVIVAL(time, cens) FROM sdql_example('gbsg2') BY horTh USING esmamds")
    assert list(found.df().logrank) == pytest.approx([8.564781] * 2, abs=1e-6)


def test_a_subgroup_with_no_event_has_no_median_and_no_interval(con):
    frame = pd.DataFrame({"arm": ["a", "b"] * 20, "time": range(40), "event": [True, False] * 20})
    con.register("t", frame)
    spared = con.sql("EVALUATE RULES (arm = 'b') FOR SURVIVAL FROM t").df().iloc[0]
    assert (spared.events, spared.hazard_ratio) == (0, 0)
    assert spared[["median", "hazard_ratio_low", "hazard_ratio_high"]].isna().all()
