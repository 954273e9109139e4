import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import stats
from statsmodels.duration.survfunc import survdiff
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.weightstats import CompareMeans

from benchmarks.credibility_checks.tables import GOALS, describing_columns, for_goal, with_outcomes

STRATA = pytest.mark.parametrize("strata", [None, "site"])


@pytest.fixture
def trial(con):
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=600)
    arm, inside = rng.random((2, 600)) < 0.3 + 0.15 * site
    frame = pd.DataFrame({"site": site, "arm": arm * 1, "inside": inside * 1})
    frame = with_outcomes(rng, frame, 0.4 * site + arm * (0.9 * inside - 0.3))
    con.register("data", frame := frame.assign(time=np.ceil(frame.time * 30)))  # With ties.
    return frame


def mined(con, goal, strata):
    clauses = f"BY inside USING exhaustive {f'ADJUST FOR {strata}' if strata else ''}"
    found = con.sql(f"MINE {GOALS[goal]} FROM data {clauses}").df()
    return found.set_index("predicate").loc["inside = 1"]


def sides(trial):
    return trial[trial.inside == 1], trial[trial.inside == 0]


def cox(rows, column, strata):
    fit = CoxPHFitter().fit(rows, "time", "event", strata=strata, formula=column)
    return fit.params_.iloc[0], fit.standard_errors_.iloc[0]


def check(found, inside, outside, shown=np.array):
    """Each side is an estimate and its standard error."""
    margin = stats.norm.isf(0.025) * inside[1]
    effects = shown([inside[0], inside[0] - margin, inside[0] + margin, outside[0]])
    names = ["effect", "effect_low", "effect_high", "baseline_effect"]
    assert list(found[names]) == pytest.approx(effects, rel=1e-4)
    z_score = (inside[0] - outside[0]) / np.hypot(inside[1], outside[1])
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(z_score)), rel=1e-3, abs=0)


@STRATA
def test_hazard_ratios_agree_with_lifelines(con, trial, strata):
    found = mined(con, "EFFECT ON SURVIVAL", strata)
    check(found, *(cox(side, "arm", strata) for side in sides(trial)), shown=np.exp)
    assert [found.controls, found.treated] == np.bincount(sides(trial)[0].arm).tolist()


@pytest.mark.parametrize(("on", "column"), [("TARGET", "hit"), ("MEAN", "y")])
def test_differences_agree_with_statsmodels(con, trial, on, column):
    def difference(side):
        arms = side[column][side.arm == 1], side[column][side.arm == 0]
        return arms[0].mean() - arms[1].mean(), CompareMeans.from_data(
            *arms
        ).std_meandiff_separatevar

    check(mined(con, f"EFFECT ON {on}", None), *map(difference, sides(trial)))


@pytest.mark.parametrize(("on", "column"), [("TARGET", "hit"), ("MEAN", "y")])
def test_adjusted_differences_are_those_of_a_regression_on_the_strata(con, trial, on, column):
    def coefficient(side):
        design = np.column_stack([side.arm, pd.get_dummies(side.site)]).astype(float)
        return np.linalg.lstsq(design, side[column])[0][0]

    found = mined(con, f"EFFECT ON {on}", "site")
    assert [found.effect, found.baseline_effect] == pytest.approx([*map(coefficient, sides(trial))])


def test_adjusted_survival_agrees_with_statsmodels_and_lifelines(con, trial):
    found = mined(con, "SURVIVAL", "site")
    log_rank, _ = survdiff(trial.time, trial.event, trial.inside, strata=trial.site)
    assert found.logrank == pytest.approx(log_rank)
    assert np.log(found.hazard_ratio) == pytest.approx(cox(trial, "inside", "site")[0], rel=1e-4)


def test_an_adjusted_target_agrees_with_mantel_and_haenszel(con, trial):
    found = mined(con, "TARGET", "site")
    tables = [pd.crosstab(rows.inside, rows.hit).to_numpy() for _, rows in trial.groupby("site")]
    expected = StratifiedTable(tables)
    assert found.odds_ratio == pytest.approx(expected.oddsratio_pooled)
    assert found.p_value == pytest.approx(expected.test_null_odds().pvalue)


@pytest.mark.parametrize("on", ["SURVIVAL", "TARGET", "MEAN"])
def test_a_prognostic_column_beside_an_even_benefit_yields_nothing(con, on):
    n_alarms = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        frame = describing_columns(rng, 1_000, 2, 2).assign(arm=(rng.random(1_000) < 0.25) * 1)
        frame = with_outcomes(rng, frame, 2 * (frame.x0 > 0.5) - 0.6 * frame.arm)
        con.register("data", for_goal(frame, f"EFFECT ON {on}"))
        n_alarms += bool(len(con.sql(f"MINE {GOALS[f'EFFECT ON {on}']} FROM data")))
    assert n_alarms <= 1


@pytest.mark.parametrize("extra_benefit", [0, 0.4])
def test_a_hazard_ratio_diluted_by_mixed_risks_is_no_interaction(con, extra_benefit):
    rng = np.random.default_rng(0)
    frame = describing_columns(rng, 60_000, 1, 2).assign(arm=rng.integers(2, size=60_000))
    risk = frame.x0 - frame.arm * (0.7 + extra_benefit * (frame.c1 == "a"))
    con.register("data", with_outcomes(rng, frame, risk, event_rate=4).drop(columns=["y", "hit"]))
    goal = GOALS["EFFECT ON SURVIVAL"]
    plain = con.sql(f"EVALUATE RULES (x0 >= -1.2 AND x0 < 0.7) FOR {goal} FROM data").df()
    assert plain.p_value[0] < 1e-9
    found = con.sql(f"MINE {goal} FROM data").df()
    assert list(found.predicate) == ["c1 = 'a'"] * bool(extra_benefit)


def test_a_side_with_few_treated_rows_is_not_tested(con):
    rng = np.random.default_rng(0)
    inside, arm = np.arange(400) < 100, (np.arange(400) % 2) * (np.arange(400) >= 82)
    frame = pd.DataFrame({"inside": inside, "arm": arm, "y": rng.normal(50 * inside * arm)})
    con.register("data", frame)  # Nine of the rows inside are treated.
    assert len(con.sql("MINE EFFECT OF arm ON MEAN y FROM data")) == 0
